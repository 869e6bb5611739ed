const { randomUUID } = require('node:crypto');
const { setTimeout: sleep } = require('node:timers/promises');
const { STORMS } = require('./schedule');

const pick = (items, which) => items[Math.floor(which * items.length)];

/** Injects a schedule's faults, and keeps a list of them. */
class Chaos {
  #faults = [];
  #cluster;
  #schedule;
  /** Faults overlap, but take turns on one worker or server. */
  #lastOn = new Map();

  constructor(cluster, schedule) {
    this.#cluster = cluster;
    this.#schedule = schedule;
  }

  /** Each is `{ kind, from, to }`, with the `worker` or the `run` that it was aimed at, or a storm's `hits`. */
  get faults() {
    return this.#faults.filter(({ hits }) => hits !== 0);
  }

  /** Injects the faults that come due until the work on these runs is done, and then lets the last ones end. */
  async during(runIds, work) {
    const ended = Promise.allSettled([work]);
    const injected = [];
    while (!(await Promise.race([ended, sleep(20)]))) {
      while (this.#schedule[0]?.dueAt <= this.#cluster.provider.ledger.length) {
        injected.push(this.#inject(this.#schedule.shift(), runIds));
      }
    }
    await Promise.all([work, ...injected]);
  }

  /** Stops all workers gracefully, so that they start again with today's settings. */
  async deploy() {
    await Promise.all(
      this.#cluster.workers.map((worker) => this.#strike('deploy', worker, () => worker.end('SIGTERM'))),
    );
  }

  #inject({ kind, which, size }, runIds) {
    const cluster = this.#cluster;
    if (STORMS.includes(kind)) return this.#storm(kind, which, size);
    const [worker, run] = [pick(cluster.workers, which), pick(runIds, which)];
    const injectors = {
      kill: () => this.#strike(kind, worker, () => worker.end('SIGKILL')),
      sigterm: () => this.#strike(kind, worker, () => worker.end('SIGTERM')),
      // On either side of the 15 s after which its claims expire.
      freeze: () => this.#strike(kind, worker, () => worker.freeze(6000 + 18_000 * size)),
      database: () => this.#inTurn('database', () => this.#note({ kind }, () => cluster.crashDatabase(3000 * size))),
      temporal: () => this.#inTurn('temporal', () => this.#note({ kind }, () => cluster.crashTemporal(3000 * size))),
      reset: () => this.#inTurn('temporal', () => this.#note({ kind, run }, () => reset(cluster.client, run, size))),
    };
    return injectors[kind]();
  }

  /** Most are gusts, which hit up to a fifth of the calls. One in ten is an outage, in which no call gets through. */
  #storm(kind, which, size) {
    const [share, durationMs] = which < 0.1 && kind !== 'drop' ? [1, 2000 * size] : [0.2 * size, 300];
    this.#faults.push(this.#cluster.provider.storm(kind, share, durationMs));
  }

  #strike(kind, worker, inject) {
    return this.#inTurn(worker, async () => {
      await worker.serving();
      await this.#note({ kind, worker: worker.name }, inject);
    });
  }

  #inTurn(target, inject) {
    const injected = Promise.resolve(this.#lastOn.get(target)).then(inject);
    this.#lastOn.set(target, injected);
    return injected;
  }

  async #note(fault, inject) {
    const from = Date.now();
    await inject();
    this.#faults.push({ ...fault, from, to: Date.now() });
  }
}

/** Resets a run to one of its workflow tasks, as the Temporal UI does. */
async function reset(client, workflowId, position) {
  for (let triesLeft = 60; ; triesLeft--) {
    try {
      const { runId } = await client.workflow.getHandle(workflowId).describe();
      const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
      const tasks = events.filter((event) => event.workflowTaskCompletedEventAttributes);
      return await client.workflowService.resetWorkflowExecution({
        namespace: client.options.namespace,
        workflowExecution: { workflowId, runId },
        workflowTaskFinishEventId: pick(tasks, position).eventId,
        reason: 'soak',
        requestId: randomUUID(),
      });
    } catch (error) {
      // The server may still be starting, and a new segment has no finished workflow task yet.
      if (triesLeft === 0) throw error;
      await sleep(500);
    }
  }
}

module.exports = { Chaos };
