// A user's program. `.ci/package` compiles it as an ES module and as CommonJS against an installed package, and runs it.
import assert from 'node:assert/strict';
import { compare, defineEvaluation, evaluate, exactMatch, loadBundle } from 'temporal-evals';
import { launchDarkly } from 'temporal-evals/launchdarkly';
import { slack } from 'temporal-evals/publish';
import { evaluateRow } from 'temporal-evals/steps';
import { runEvaluation } from 'temporal-evals/workflows';

const shouting = defineEvaluation({
  key: 'shouting',
  dataset: [
    { input: 'yes', expectedOutput: 'YES' },
    { input: 'no', expectedOutput: 'no' },
  ],
  task: (row) => {
    // @ts-expect-error A row has no such field.
    assert.equal(row.question, undefined);
    return row.input.toUpperCase();
  },
  scorers: [exactMatch({ minPassRate: 0.5 })],
});

async function main() {
  const result = await evaluate(shouting);
  assert.deepEqual([result.passed, result.rows.passed, result.rows.failed], [true, 1, 1]);

  const { outputDir } = await result.persist(`bundle-${result.runId}`);
  assert.equal((await compare(await loadBundle(outputDir), result)).paired, 2);
  assert.deepEqual(
    [launchDarkly().name, slack('https://example.com').kind, evaluateRow.id, runEvaluation.name],
    ['LaunchDarkly', 'slack', 'evaluateRow', 'runEvaluation'],
  );
  console.log(`Run ${result.runId} passed.`);
}

void main();
