import { rowCostText } from '../../report/cost-wording';
import { formatScore, toolCallText } from '../../report/wording';
import type { RunConfig } from '../../runs/config';
import { missedPassRate } from '../../runs/gates';
import type { RunReader } from '../../runs/reader';
import type { RowResult, ScoreResult } from '../../runs/row-result';
import { byRow, rowName } from '../../runs/trials';
import { asText } from '../../text/json';
import { formatCount, oneLine, paint, plain } from '../terminal';

const COLOURS = { passed: 'green', failed: 'red', error: 'red', skipped: 'yellow', pending: 'yellow' } as const;
const MARKS = { passed: '✓', failed: '✗', error: '!', skipped: '–', pending: '…' } as const;
const NAME_WIDTH = 8;
const ROW_WIDTH = 300;
const GLIMPSE_WIDTH = 160;
const MAX_TOOL_CALLS = 20;
const MAX_FAILING_ROWS = 3;

/** A name, such as `input`, and its text. */
type Field = [name: string, text: string];

/** One row for people. Unless it is wanted whole, each text is cut to a line. */
export function rowText(row: RowResult, config: RunConfig, { isWhole = false } = {}): string {
  const { index, status, trace } = row;
  const calls = (trace?.toolCalls ?? []).map((call): Field => ['tool', toolCallText(call)]);
  if (!isWhole && calls.length > MAX_TOOL_CALLS)
    calls.splice(MAX_TOOL_CALLS, Infinity, ['tool', `and ${formatCount(calls.length - MAX_TOOL_CALLS)} more`]);
  const fields: Field[] = [['input', asText(row.input)], ...calls, ...answerFields(row), ...resultFields(row, config)];
  const cost = rowCostText(row);
  if (cost !== undefined) fields.push(['cost', cost]);
  if (row.workflow !== undefined) fields.push(['workflow', row.workflow.url ?? row.workflow.id]);
  return [
    `${paint(COLOURS[status], status)}  ${oneLine(rowName(row), 530)}  ${paint('dim', `index ${index}`)}`,
    ...fields.map((field) => fieldText(field, '  ', isWhole ? undefined : ROW_WIDTH)),
    '',
  ].join('\n');
}

/** The first rows that failed a scorer which missed its gate, each with the scores that it failed and their reasons. */
export async function failingRowsText(run: RunReader): Promise<string> {
  const { config, summary } = run;
  const missed = summary.scorers.filter((scorer) => missedPassRate(scorer).length > 0).map(({ name }) => name);
  if (summary.status !== 'completed' || missed.length === 0) return '';

  const isMissed = config.scorers.map(({ name }) => missed.includes(name));
  const indexes: number[] = [];
  for await (const { trials } of byRow(run.heads())) {
    const failing = trials.find(({ scores }) => scores.some(({ status }, at) => status === 'failed' && isMissed[at]));
    if (failing !== undefined) indexes.push(failing.index);
    if (indexes.length > MAX_FAILING_ROWS) break;
  }
  if (indexes.length === 0) return '';

  const lines = [indexes.length > MAX_FAILING_ROWS ? `The first ${MAX_FAILING_ROWS} failing rows` : 'Failing rows'];
  for await (const row of run.rowsAt(indexes.slice(0, MAX_FAILING_ROWS))) {
    const fields: Field[] = [['input', asText(row.input)], ...answerFields(row), ...faultFields(row, config)];
    lines.push(`  ${oneLine(rowName(row), 530)}`, ...fields.map((field) => fieldText(field, '    ', GLIMPSE_WIDTH)));
  }
  return lines.join('\n');
}

/** Why a row did not pass, in one line. */
export function faultText(row: RowResult, config: RunConfig): string {
  const faults = faultFields(row, config).map(([, text]) => text);
  return oneLine(faults.join('; '), GLIMPSE_WIDTH);
}

function faultFields(row: RowResult, config: RunConfig): Field[] {
  const scores = row.scores.filter(({ status }) => status === 'failed' || status === 'error');
  return resultFields({ ...row, scores }, config);
}

const resultFields = ({ error, scores }: RowResult, config: RunConfig): Field[] =>
  error === undefined ? scores.map((score) => scoreField(score, config)) : [['error', error]];

function answerFields({ trace, output, expectedOutput }: RowResult): Field[] {
  const fields: Field[] = [];
  if (trace !== undefined) fields.push(['output', asText(output)]);
  if (expectedOutput !== undefined) fields.push(['expected', asText(expectedOutput)]);
  return fields;
}

function scoreField(result: ScoreResult, config: RunConfig): Field {
  const { name, status, label, error, reason } = result;
  const { kind, threshold = 1 } = config.scorers.find((scorer) => scorer.name === name) ?? {};
  const needed = status === 'failed' && threshold !== 1 ? `, needs ${threshold}` : '';
  const why = error ?? reason;
  const text = `${name}: ${formatScore(result, config)}${needed}${label ? `, ${label}` : ''}${why ? ` (${why})` : ''}`;
  return [kind === 'metric' ? 'metric' : `score ${MARKS[status]}`, text];
}

/** With no width, the text keeps all of its lines. */
function fieldText([name, text]: Field, indent: string, width?: number): string {
  const margin = ' '.repeat(indent.length + NAME_WIDTH + 2);
  const shown = width === undefined ? plain(text).replaceAll('\n', `\n${margin}`) : oneLine(text, width);
  return `${indent}${paint(name.endsWith(MARKS.failed) ? 'red' : 'dim', name.padEnd(NAME_WIDTH))}  ${shown}`;
}
