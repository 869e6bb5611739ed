// Runs rows through a stand-in for OpenAI's batch API, and gives the memory, the files and the Actions of a day's wait.
// Arguments: numbers of rows, as in `node bench/batch-api.js 10000 100000`.
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { createJiti } = require('jiti');
const { batchPollMs } = require('../dist/runs/provider-batch');
const { countActions } = require('./actions');
const { command, measure } = require('./measure');

const DAY_MS = 24 * 3_600_000;
/** By default no timer fires within a second, so the polls alone would take over five minutes. */
const QUICK_TIMERS = ['--dynamic-config-value', 'history.timerProcessorMaxTimeShift="10ms"'];

// It asks as often as a day's wait would make it, but with less time between.
const definitionOf = (rows, url) => `
import { defineEvaluation, exactMatch, llm, openaiCompatible } from 'temporal-evals';

function* dataset() {
  for (let index = 0; index < ${rows}; index++) yield { input: 'q' + index, expectedOutput: 'a' + index };
}

export default defineEvaluation({
  key: 'batched',
  dataset,
  task: llm({ model: openaiCompatible({ baseUrl: '${url}', model: 'm' }), instructions: 'Answer well. '.repeat(75) }),
  scorers: [exactMatch()],
  batchApi: { poll: 10 },
});`;

function pollsInADay() {
  let polls = 0;
  for (let waitedMs = 0; waitedMs < DAY_MS; waitedMs += batchPollMs(waitedMs)) polls++;
  return polls;
}

async function measureBatches(rows) {
  const { startOpenAiBatches } = await createJiti(__filename).import('../test/support/batch-server.ts');
  const server = await startOpenAiBatches(({ prompt }) => prompt.replace('q', 'a'), { hold: true });
  const files = [];
  let asked = 0;
  server.after = (step) => {
    if (step === 'upload') files.push(Buffer.byteLength([...server.files.values()].at(-1)));
    if (step === 'status' && ++asked >= pollsInADay() * server.batches.length) server.hold = false;
  };
  const { seconds, nodeMb, total, byType } = await countActions((options) => {
    writeFileSync(join(options.cwd, 'batched.eval.ts'), definitionOf(rows, server.url));
    return measure(command('run', 'batched.eval.ts'), options);
  }, QUICK_TIMERS).finally(server.close);
  if (server.billed.length !== rows) throw new Error(`${server.billed.length} calls were billed for ${rows} rows.`);

  const batches = server.batches.map(
    ({ requests }, at) => `${requests.length} requests in ${(files[at] / 1e6).toFixed(0)} MB`,
  );
  console.log(
    `${rows} rows, ${pollsInADay()} polls: ${seconds.toFixed(0)} s, ${nodeMb.toFixed(0)} MB, ${total} Actions`,
  );
  console.log(`  batches: ${batches.join('; ')}. Files left: ${server.files.size}`);
  for (const [type, count] of byType) console.log(`  ${String(count).padStart(6)} ${type}`);
}

async function main() {
  for (const rows of process.argv.length > 2 ? process.argv.slice(2) : [10_000, 100_000])
    await measureBatches(Number(rows));
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
