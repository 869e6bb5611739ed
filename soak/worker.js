const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { appendFileSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');

const COMMAND = [join(__dirname, '../dist/cli/main.js'), 'worker', join(__dirname, 'soak.eval.js'), '--grace', '1s'];

/** A `worker` command that is started again whenever it ends, as by an orchestrator. */
class Worker {
  /** When it ended or replaced its process though nobody had told it to. */
  crashes = [];
  #child;
  #isServing = false;
  #isClosed = false;
  #running;

  /** @param settings Are read at each start. */
  constructor(name, { folder, env, settings }) {
    this.name = name;
    this.#running = (async () => {
      while (!this.#isClosed) {
        await this.#serve(folder, { ...env, SOAK_SETTINGS: JSON.stringify({ ...settings, worker: name }) });
        await sleep(200);
      }
    })();
  }

  async serving() {
    while (!this.#isServing) await sleep(50);
  }

  async freeze(durationMs) {
    this.#signal('SIGSTOP');
    await sleep(durationMs);
    this.#signal('SIGCONT');
  }

  async end(signal) {
    const child = this.#child;
    if (child === undefined) return;
    this.#isServing = false;
    child.wasTold = true;
    // The command passes a SIGTERM on by itself, and would take a second one as an order to end at once.
    if (signal === 'SIGTERM') child.kill(signal);
    else this.#signal(signal);
    await once(child, 'close');
  }

  async close() {
    this.#isClosed = true;
    await Promise.all([this.end('SIGKILL'), this.#running]);
  }

  /** Reaches both of the command's processes. */
  #signal(signal) {
    if (this.#child?.exitCode === null && this.#child.signalCode === null) process.kill(-this.#child.pid, signal);
  }

  async #serve(folder, env) {
    const options = { cwd: folder, env: { ...process.env, ...env }, stdio: ['ignore', 'ignore', 'pipe'] };
    const child = (this.#child = spawn(process.execPath, COMMAND, { ...options, detached: true }));
    child.stderr.setEncoding('utf8').on('data', (text) => {
      appendFileSync(join(folder, 'workers.log'), `${Date.now()} ${this.name}: ${text}`);
      if (text.includes('Serving') && !child.wasTold) this.#isServing = true;
      if (text.includes('A new one takes over')) this.crashes.push(Date.now());
    });
    await once(child, 'close');
    // One that starts while a server is away refuses to serve, which is no crash.
    if (this.#isServing) this.crashes.push(Date.now());
    this.#isServing = false;
    this.#child = undefined;
  }
}

module.exports = { Worker };
