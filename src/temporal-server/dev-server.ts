import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { evalsError, messageOf } from '../errors/errors';
import { freePort, isListening, LOOPBACK } from './ports';
import { temporalBinary } from './temporal-binary';

const START_TIMEOUT_MS = 60_000;

// Left at their defaults, these make each activity of a one-machine server wait about 100 ms, and each timer a second.
const TUNING = {
  'history.transferProcessorMaxPollRPS': 1000,
  'history.timerProcessorMaxTimeShift': '50ms',
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  'system.enableActivityEagerExecution': true,
};

// The shell becomes the server, and leaves a watcher on this process's pipe. The pipe closes however this process
// ends, `kill -9` included.
const DIE_WITH_PARENT = 'exec 3<&0; (read _ <&3; kill -9 $$) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null';

export interface DevServerOptions {
  namespace: string;
  /** Default: any free one. */
  port?: number;
  /** Default: no UI. */
  uiPort?: number;
  /** Default: state is kept in memory. */
  dbFile?: string;
  dynamicConfig?: Record<string, unknown>;
}

export interface DevServer {
  address: string;
  /** Resolves once it takes connections. */
  ready(): Promise<void>;
  /** Rejects if the server ends without being stopped. */
  crashed: Promise<never>;
  stop(): Promise<void>;
}

/** Starts a Temporal dev server on loopback. It returns at once, so that the caller can load code meanwhile. */
export async function startDevServer(options: DevServerOptions): Promise<DevServer> {
  const binary = await temporalBinary();
  const port = options.port ?? (await freePort());
  const args = serverArguments(port, options);
  // A group of its own keeps Ctrl-C from the server, which must outlive the cancel. Windows ends children itself.
  const child =
    process.platform === 'win32'
      ? spawn(binary, args)
      : spawn('/bin/sh', ['-c', DIE_WITH_PARENT, 'sh', binary, ...args], { detached: true });

  let log = '';
  let stopping = false;
  // The UI reports its failures on stdout.
  for (const output of [child.stdout, child.stderr])
    output.setEncoding('utf8').on('data', (text: string) => (log = (log + text).slice(-1000)));
  const ended = once(child, 'close').then(() => child.signalCode ?? `exit code ${String(child.exitCode)}`, messageOf);
  const crashed = new Promise<never>((_, reject) => {
    void ended.then((cause) => {
      if (stopping) return;
      reject(evalsError('TemporalUnavailable', `The Temporal dev server stopped (${cause}). ${log}`.trim()));
    });
  });
  crashed.catch(() => undefined);

  return {
    address: `${LOOPBACK}:${port}`,
    crashed,
    async ready() {
      for (const deadline = Date.now() + START_TIMEOUT_MS; !(await isListening(port));) {
        if (Date.now() > deadline)
          throw evalsError('TemporalUnavailable', `The Temporal dev server did not start. ${log.trim()}`);
        await Promise.race([sleep(10), crashed]);
      }
    },
    async stop() {
      stopping = true;
      // Its database, if it has one, is in WAL mode and needs no orderly exit.
      child.kill('SIGKILL');
      await ended;
    },
  };
}

function serverArguments(port: number, { namespace, uiPort, dbFile, dynamicConfig }: DevServerOptions): string[] {
  const settings = Object.entries({ ...TUNING, ...dynamicConfig });
  return [
    ...['server', 'start-dev', '--ip', LOOPBACK, '--port', String(port), '--log-level', 'error'],
    ...(namespace === 'default' ? [] : ['--namespace', namespace]),
    ...(uiPort === undefined ? ['--headless'] : ['--ui-port', String(uiPort)]),
    ...(dbFile === undefined
      ? []
      : ['--db-filename', dbFile, '--sqlite-pragma', 'journal_mode=wal', '--sqlite-pragma', 'synchronous=normal']),
    ...settings.flatMap(([name, value]) => ['--dynamic-config-value', `${name}=${JSON.stringify(value)}`]),
  ];
}
