import type { JudgedRun } from '../baselines/baselines';
import { formatScore } from '../report/wording';
import type { RunConfig } from '../runs/config';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { byRow, rowName } from '../runs/trials';
import { scorersAtFault, verdictOf } from '../runs/verdict';
import { asText } from '../text/json';
import { oneLine, shellWord } from '../text/text';

const MAX_ROWS = 10;
const WIDTH = 200;

/** For a test's output: why a run did not pass, and the rows that are to blame. */
export async function failureMessage(judged: JudgedRun): Promise<string> {
  const { run } = judged;
  const { title, reasons } = verdictOf(run.summary);
  const lines = [`Run "${run.summary.runId}" did not pass. ${title}.`, ...reasons.map((why) => oneLine(why, 1000))];
  const indexes = await indexesAtFault(judged);
  for await (const row of run.rowsAt(indexes.slice(0, MAX_ROWS))) lines.push('', ...rowLines(row, run.config));
  if (indexes.length > MAX_ROWS)
    lines.push('', `For the other rows: temporal-evals show ${shellWord(run.name)} --rows`);
  return lines.join('\n');
}

/** Rows that got worse come first, since they would be lost among those that the baseline failed too. */
async function indexesAtFault({ run, changes }: JudgedRun): Promise<number[]> {
  const worse = changes.filter((change) => change.worse).map(({ candidateIndex }) => candidateIndex);
  return worse.length > 0 && run.summary.comparison?.passed === false ? worse : firstFailures(run);
}

/** One trial of each row that is an error, or fails a scorer which missed its gate. */
async function firstFailures(run: RunReader): Promise<number[]> {
  const atFault = scorersAtFault(run.summary);
  const counts = run.config.scorers.map(({ name }) => atFault.includes(name));
  const indexes: number[] = [];
  for await (const { trials } of byRow(run.heads())) {
    const failing = trials.find(
      ({ status, scores }) => status === 'error' || scores.some((score, at) => score.status === 'failed' && counts[at]),
    );
    if (failing !== undefined) indexes.push(failing.index);
    if (indexes.length > MAX_ROWS) break;
  }
  return indexes;
}

function rowLines(row: RowResult, config: RunConfig): string[] {
  const fields = [`input: ${asText(row.input)}`];
  if (row.trace !== undefined) fields.push(`output: ${asText(row.output)}`);
  if (row.expectedOutput !== undefined) fields.push(`expected: ${asText(row.expectedOutput)}`);
  if (row.error !== undefined) fields.push(`error: ${row.error}`);
  else
    for (const score of row.scores.filter(({ status }) => status === 'failed' || status === 'error')) {
      const why = score.error ?? score.reason;
      fields.push(`${score.name}: ${formatScore(score, config)}${why ? ` (${why})` : ''}`);
    }
  return [`Row ${oneLine(rowName(row), WIDTH)}`, ...fields.map((field) => `  ${oneLine(field, WIDTH)}`)];
}
