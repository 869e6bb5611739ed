import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { evalsError, messageOf } from '../errors/errors';
import { cachePath, makeCacheFolder } from './cache-folder';

const EXE = process.platform === 'win32' ? '.exe' : '';

/** The `temporal` command: from `TEMPORAL_CLI_PATH`, `PATH` or the user's cache, where it is installed if need be. */
export async function temporalBinary(): Promise<string> {
  const setting = process.env.TEMPORAL_CLI_PATH;
  if (setting) {
    if (isExecutable(setting)) return setting;
    throw evalsError('TemporalUnavailable', `TEMPORAL_CLI_PATH is ${setting}, which is not a program.`);
  }
  const cached = cachePath(`temporal-cli${EXE}`);
  const found = onPath('temporal') ?? (isExecutable(cached) ? cached : undefined);
  if (found !== undefined) return found;

  process.stderr.write(`Installing the temporal command in ${cachePath()}. This happens once.\n`);
  makeCacheFolder();
  // Staged and then renamed, so that two commands which install at once never see half a file.
  const staging = mkdtempSync(cachePath('install-'));
  try {
    const micromamba = onPath('micromamba');
    renameSync(await (micromamba === undefined ? download(staging) : installFromConda(micromamba, staging)), cached);
    return cached;
  } catch (error) {
    throw evalsError(
      'TemporalUnavailable',
      `Cannot install the temporal command: ${messageOf(error).trim().split('\n').at(-1) ?? ''}\n` +
        'Install it as https://docs.temporal.io/cli describes and put it on PATH, or set TEMPORAL_ADDRESS to a server.',
    );
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

async function installFromConda(micromamba: string, staging: string): Promise<string> {
  const prefix = join(staging, 'env');
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge'];
  await promisify(execFile)(micromamba, [...args, 'temporalio-cli']);
  // On Windows, conda puts most programs in Library\bin.
  const places = ['bin', join('Library', 'bin'), 'Scripts'].map((folder) => join(prefix, folder, `temporal${EXE}`));
  const installed = places.find(existsSync);
  if (installed === undefined) throw new Error('the package temporalio-cli has no program named temporal');
  return installed;
}

/** The SDK downloads the command only on its way to starting a server, so one is started and stopped. */
async function download(downloadDir: string): Promise<string> {
  const runtime = (await import('@temporalio/worker')).Runtime.instance();
  const { version: sdkVersion } = await import('@temporalio/worker/package.json');
  const server = await runtime.createEphemeralServer({
    type: 'dev-server',
    exe: {
      type: 'cached-download',
      downloadDir,
      version: 'default',
      ttl: 86_400_000,
      sdkName: 'sdk-typescript',
      sdkVersion,
    },
    namespace: 'default',
    ip: '127.0.0.1',
    port: null,
    uiPort: null,
    dbFilename: null,
    ui: false,
    log: { format: 'pretty', level: 'never' },
    extraArgs: [],
    startupTimeout: null,
  });
  await runtime.shutdownEphemeralServer(server);
  return join(downloadDir, readdirSync(downloadDir)[0] ?? 'temporal');
}

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== '' && existsSync(folder));
  return folders.map((folder) => join(folder, name + EXE)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
