// One round: its runs go from start to end under faults, on servers of its own. It gives the evidence for the checks.
const { EvalsClient } = require('../dist');
const { readRows } = require('./audit');
const { Chaos } = require('./chaos');
const { startCluster } = require('./cluster');
const { scheduleFaults } = require('./schedule');
const { seededRandom } = require('./support');
const { CALL_USD, STAGES, TRIALS } = require('./workload');

/** Storms and deaths may leave rows as errors, for which a user would retry too. */
const MAX_RETRIES = 3;

async function playRound(options, cleanup) {
  const { seed, rows, concurrency } = options;
  const startedAt = Date.now();
  const randomFor = (purpose) => seededRandom(`${seed} ${purpose}`);
  const questions = Math.ceil(rows / 2 / TRIALS);
  const callsOfRun = questions * TRIALS * Object.keys(STAGES).length;
  const costBudget = (callsOfRun * CALL_USD) / 2;
  const cluster = await startCluster({ ...options, random: randomFor('provider'), costBudget }, cleanup);
  const chaos = new Chaos(cluster, scheduleFaults({ ...options, calls: 2 * callsOfRun }, randomFor('faults')));
  const evals = new EvalsClient({ client: cluster.client });

  const cached = { id: 'cached', questions, cache: true, endings: [] };
  const uncached = { id: 'uncached', questions, cache: false, endings: [] };
  const rerun = { id: 'rerun', questions: Math.ceil(questions / 10), cache: true, reuses: cached.id, endings: [] };

  /** Starts or continues each run, and waits for it. A reset can reopen a run, so its ending is read afterwards. */
  async function makePass(runs) {
    const start = ({ id, questions, cache }) => evals.start('soak', { id, params: { run: id, questions }, cache });
    const results = (handles) => Promise.all(handles.map((handle) => handle.result()));
    const ids = runs.map(({ id }) => id);
    await chaos.during(ids, results(await Promise.all(runs.map(start))));
    const summaries = await results(ids.map((id) => evals.getHandle(id)));
    runs.forEach((run, index) => run.endings.push({ at: Date.now(), summary: summaries[index] }));
  }

  async function finish(runs) {
    const isUnfinished = ({ endings }) => endings.at(-1).summary.rows.error + endings.at(-1).summary.rows.pending > 0;
    for (let retries = 0; runs.length > 0 && retries <= MAX_RETRIES; retries++) {
      await makePass(runs);
      runs = runs.filter(isUnfinished);
    }
  }

  const tell = () => console.error(`Seed ${seed}: ${cluster.provider.ledger.length} of about ${2 * callsOfRun} calls`);
  const progress = setInterval(tell, 15_000);
  cleanup.add(() => clearInterval(progress));

  await Promise.all(cluster.workers.map((worker) => worker.serving()));
  await makePass([cached, uncached]);
  for (const run of [cached, uncached]) run.halt = { ...run.endings[0], costBudget };
  cluster.settings.costBudget = costBudget * 20;
  await chaos.deploy();
  await finish([cached, uncached]);
  await finish([rerun]);

  const runs = [];
  for (const { endings, ...run } of [cached, uncached, rerun]) {
    const { summary } = endings.at(-1);
    runs.push({ ...run, summary, starts: endings.length, rows: await readRows(cluster.databaseUrl, run.id) });
  }
  const crashes = cluster.workers.flatMap(({ name, crashes }) => crashes.map((at) => ({ worker: name, at })));
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  return { seed, seconds, concurrency, runs, ledger: cluster.provider.ledger, faults: chaos.faults, crashes };
}

module.exports = { playRound };
