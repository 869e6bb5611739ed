import { beforeAll, describe, expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { plain } from '../../src/text/text';
import { compareRuns } from '../../src/analysis/compare-runs';
import { csvHeader, csvRow } from '../../src/report/csv';
import { comparisonSection, markdown, runSection } from '../../src/report/markdown';
import { comparisonText } from '../support/renderings';
import { hostileTexts, rowWith } from '../support/hostile-text';
import { storedRun } from '../support/stored-runs';
import { collect } from '../support/wait';

const texts = hostileTexts(200);
let run, comparison, changes;

beforeAll(async () => {
  const rows = texts.map(rowWith);
  const base = await storedRun(rows.map((row) => ({ ...row, scores: [1] })));
  run = await storedRun(rows);
  const compared = await compareRuns(base, run);
  comparison = compared.comparison;
  changes = await compared.readChanges();
});

/** The comparison once for each row, since the short forms show only a few. */
const eachChange = (render) =>
  changes.map((change) =>
    render({ ...comparison, flipped: { worse: 1, better: 0, worseIds: [change.id], betterIds: [] } }, [change]),
  );

const csvOf = async (run) =>
  parse([csvHeader(run), ...(await collect(run.rows())).map(csvRow)].join('\n'), { columns: true });

describe('CSV', () => {
  test('has a column for each field and four for each scorer, and numbers stay numbers', async () => {
    const rows = [
      { input: { a: 1 }, output: -5, expectedOutput: 'x', scores: [0.5], reason: 'Half.', label: 'vague' },
      { error: 'No.' },
    ];
    expect(await csvOf(await storedRun(rows))).toMatchObject([
      {
        id: 'r0',
        status: 'failed',
        input: '{"a":1}',
        output: '-5',
        'right score': '0.5',
        'right reason': 'Half.',
        'right label': 'vague',
      },
      { id: 'r1', status: 'error', output: '', error: 'No.', 'right score': '', 'right status': 'error' },
    ]);
  });

  test('keeps any text in its cell, and starts no formula', async () => {
    const records = await csvOf(run);
    expect(records.flatMap(Object.values).filter((cell) => /^\s*[=+@-]/.test(cell))).toEqual([]);
    expect(records).toHaveLength(texts.length);
    records.forEach(({ output }, index) => {
      const text = plain(texts[index]).toWellFormed();
      expect([text, `'${text}`]).toContain(output.toWellFormed());
    });
  });
});

describe('Markdown', () => {
  test('gives the verdict, the scorers, the errors and the rows that did not pass', async () => {
    const rows = [1, { scores: [0], output: 'Lyon', expectedOutput: 'Paris', reason: 'Wrong city.' }, { error: 'No.' }];
    const text = markdown([await runSection(await storedRun(rows))]).replace(/<\/?code>/g, '');
    expect(text).toMatch(/^### ❌ qa: missed a gate\n/);
    expect(text).toContain('| right | 0.5 | 0.0945 to 0.905 | 1 of 3 (33.3%) | ≥ 100% | 1 | 0 |');
    expect(text).toContain('| HTTP 400 | the task | 1 |');
    expect(text).toContain('| r1 | q1 | Lyon | Paris | right: Wrong city. |');
  });

  test('no text starts markup, a link or a mention, or leaves its cell', () => {
    const lines = eachChange((...shown) => comparisonSection(...shown).rows.split('\n'));
    expect(lines).toHaveLength(texts.length);
    for (const [, , , , row, ...rest] of lines) {
      expect(rest).toEqual(['', '</details>']);
      expect(row).toMatch(/^(\| (<code>([^&<>|`*[\]\\~@$]|&#\d+;)*<\/code>( 1 → 0)?)? ){5}\|$/);
      expect(row).not.toMatch(/:\/\/|www\.|\b_|_\b|\p{Cc}/u);
    }
  });

  test('says when a run has only a part of its dataset', async () => {
    const figuresOf = async (spec) => (await runSection(await storedRun([1, 1], { spec }))).figures;
    expect(await figuresOf({ limit: 2, choice: { failedIn: 'red' } })).toMatch(/Chosen.*failed-in red --limit 2/);
    expect(await figuresOf({ limit: 3 })).not.toContain('Chosen');
  });

  test('many runs still fit in a comment, each with its verdict', async () => {
    const text = markdown(Array(100).fill(await runSection(run)));
    expect(text.length).toBeLessThan(65_536);
    expect(text.match(/^### /gm)).toHaveLength(100);
    expect(text).toContain('Details are left out');
  });
});

test('the terminal gets no control character, and one line for each row that flipped and its reason', () => {
  const printed = eachChange(comparisonText);
  expect(printed.filter((text) => /(?!\n)[\p{Cc}\u202e]/u.test(text))).toEqual([]);
  expect(
    printed.filter((text) => /\n1 row flipped to failing\n {2}.* right 1 → 0 .*(\n {4}.*)?$/.test(text)),
  ).toHaveLength(texts.length);
});
