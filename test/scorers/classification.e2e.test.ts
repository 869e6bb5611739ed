import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { classification, defineEvaluation, loadBundle } from '../../src';
import { classificationSections } from '../../src/cli/text/classification';
import { persist } from '../../src/exports/exports';
import { openStoredRun } from '../../src/store/stored-run';
import { historyText, withDeployment } from '../support/deployment';
import { tempFolder } from '../support/folders';

const invented = Array.from({ length: 9 }, (_, index) => ['<b>heron', `guess${index}`]);
const pairs = [
  ['walrus', 'Walrus.'],
  ['walrus', '<b>heron'],
  ['<b>heron', '<b>heron'],
  ['walrus', 'throw'],
  ...invented,
];

const animals = defineEvaluation({
  key: 'animals',
  dataset: pairs.map(([expectedOutput, input]) => ({ input, expectedOutput })),
  task({ input }) {
    if (input === 'throw') throw new Error('No answer.');
    return input;
  },
  scorers: [classification()],
});

test('classes reach the terminal, a bundle and its report, but no history', () =>
  withDeployment(animals, async ({ run, store, history }) => {
    const summary = await run('animals');
    expect(JSON.stringify(summary) + historyText(await history(summary.runId))).not.toMatch(/walrus|heron|guess/i);

    const stored = await openStoredRun(store, await store.runs.get(summary.runId));
    const [text] = await classificationSections(stored);
    // (2/3 + 1/6) / 11
    expect(text).toContain('macro F1 0.0758 over 11 classes and 12 rows');
    expect(text).toMatch(/^walrus +1 +0\.5 +0\.667 +2$/m);
    expect(text).toMatch(/^guess0 +0 +– +0 +0$/m);
    expect(text).toMatch(
      /^Expected \\ predicted +<b>heron +walrus .* \(others\)\n<b>heron +1 +0( +1){9}\nwalrus +1 +1( +0){9}$/m,
    );

    const { outputDir } = await persist({ run: stored, changes: [] }, join(tempFolder(), 'bundle'));
    expect(await classificationSections(await loadBundle(outputDir))).toEqual([text]);
    const html = readFileSync(join(outputDir, 'report.html'), 'utf8');
    expect(html).toContain('macro F1 0.0758');
    expect(html).toMatch(/Confusion matrix of classification.*?&lt;b&gt;heron/s);
    expect(html).not.toContain('<b>heron');
  }));
