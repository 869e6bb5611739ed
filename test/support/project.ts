import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { afterAll } from '@jest/globals';
import { tempFolder } from './folders';
import { pooledDatabase } from './postgres';
import { waitFor } from './wait';

export const ROOT = resolve(__dirname, '../..');
export const CLI = join(ROOT, 'dist/cli/main.js');

/** As `env`, it leaves a command to start a Temporal server of its own. */
export const EMBEDDED = { TEMPORAL_ADDRESS: undefined };

/** A run reports its progress on stderr only when it is slow, which depends on the machine. */
export const withoutProgress = (stderr) => stderr.replace(/^\S+: [\d,]+\/[\d,]+ rows, .*\n/gm, '');

function withJson(result) {
  const lines = result.stdout.split('\n').filter(Boolean);
  return Object.defineProperty(result, 'json', { get: () => lines.map((line) => JSON.parse(line)) });
}

/** As Ctrl-Z and `fg` do, it reaches both of a command's Node processes, and not its embedded server. */
function signalCommand({ pid }, signal) {
  const children = execFileSync('ps', ['-eo', 'pid=,ppid=,args='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, parent, program]) => Number(parent) === pid && program === process.execPath);
  for (const each of [pid, ...children.map(([child]) => Number(child))]) process.kill(each, signal);
}

const running = new Set();
afterAll(() => running.forEach((child) => child.kill('SIGKILL')));

/** A user's folder with these files, in which the built command line runs against the shared Temporal server. */
export function project(files = {}, projectEnv = {}, { node = process.execPath, cli = CLI } = {}) {
  const folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(join(ROOT, 'node_modules/zod'), join(folder, 'node_modules/zod'));

  function write(name, content) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  for (const [name, content] of Object.entries(files)) write(name, content);

  const store = pooledDatabase();
  const envWith = (env) => ({
    ...process.env,
    ...(store && { EVALS_DATABASE_URL: store }),
    TEMPORAL_ADDRESS: process.env.EVALS_TEST_TEMPORAL_ADDRESS,
    ...projectEnv,
    ...env,
  });

  /** Starts a command. `ended` gives `{ code, stdout, stderr, json }`, where `json` parses stdout's lines. */
  function start(args, env = {}, program = cli) {
    const child = spawn(node, [program, ...args], {
      cwd: folder,
      env: envWith(env),
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    running.add(child);
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'])
      child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
    const ended = once(child, 'close').then(([code]) => {
      running.delete(child);
      return withJson({ code, ...output });
    });
    return {
      pid: child.pid,
      output,
      ended,
      kill: (signal) => (child.kill(signal), ended),
      suspend: () => signalCommand(child, 'SIGSTOP'),
      resume: () => signalCommand(child, 'SIGCONT'),
      /** Waits until it prints a match on either stream, and gives the match. */
      prints: (pattern) =>
        waitFor(() => {
          const match = (output.stdout + output.stderr).match(pattern);
          if (!match && !running.has(child))
            throw new Error(`It ended without ${pattern}:\n${output.stdout}${output.stderr}`);
          return match;
        }),
    };
  }

  /**
   * Like `cli`, in this process and so at a fraction of the cost. It skips `cli/main.ts`, so there is no supervisor and
   * no `--dotenv`, and it suits no test of signals, streams or stray errors.
   */
  async function call(args, env = {}) {
    const { runInProcess } = globalThis.requireOutside('./in-process');
    return withJson({ ...(await runInProcess(args, folder, envWith(env))) });
  }

  return { folder, write, start, call, cli: (args, env) => start(args, env).ended };
}
