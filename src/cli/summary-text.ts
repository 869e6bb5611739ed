import type { Bundle } from '../bundle/load-bundle';
import type { BundleLocation } from '../bundle/write-bundle';
import type { ChangedRow } from '../analysis/changed-rows';
import { type GatedSummary, misses } from '../report/verdict';
import { formatInterval, passedText } from '../report/wording';
import type { RowResult } from '../runs/row-result';
import { fullTextOf } from '../runtime/run-ending';
import type { RunSummary, ScorerSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { readRowResults } from '../store/stored-run';
import { comparisonText } from './comparison-text';
import { formatCount, formatNumber, oneLine, paint, plain, table } from './terminal';

const MAX_CAUSES = 8;

/** Where the run lies, and its rows that differ from its baseline. */
interface Sources {
  store?: Store;
  bundle?: Bundle;
  changes?: ChangedRow[];
}

/** A run's summary for people. With its store or bundle, each cause of errors comes with one of its messages. */
export async function summaryText(summary: GatedSummary, sources: Sources = {}): Promise<string> {
  const { key, runId, scorers, comparison } = summary;
  const sections = [
    [`${paint('bold', oneLine(key, 128))}  ${paint('dim', `run ${oneLine(runId, 200)}`)}`, ...countLines(summary)].join(
      '\n',
    ),
    scorers.length > 0
      ? table(
          ['Scorer', 'Mean', '95% interval', 'Passed', 'Gate', 'Errors', 'Skipped'],
          scorers.map((scorer) => scorerCells(scorer, summary)),
        )
      : '',
    await errorLines(summary, sources),
    comparison === undefined ? '' : comparisonText(comparison, sources.changes),
    await verdictLines(summary, sources),
  ];
  return sections.filter((section) => section !== '').join('\n\n');
}

export const locationText = ({ outputDir, dashboardPath }: BundleLocation): string =>
  plain(`Bundle  ${outputDir}${dashboardPath === undefined ? '' : `\nReport  ${dashboardPath}`}`);

function countLines({ rows, usage, window, remote, labels }: RunSummary): string[] {
  const counts = (['passed', 'failed', 'error', 'skipped', 'pending'] as const)
    .filter((status) => rows[status] > 0)
    .map((status) => `${formatCount(rows[status])} ${status === 'error' && rows.error > 1 ? 'errors' : status}`);
  const lines = [`Rows    ${formatCount(rows.total)}${counts.length > 0 ? `: ${counts.join(', ')}` : ''}`];
  if (window !== undefined) {
    const { from, to, seen, filtered, sampled, alreadyScored } = window;
    lines.push(
      `Window  ${from} to ${to}: ${seen} seen, ${filtered} filtered out, ${sampled} sampled, ${alreadyScored} already scored`,
    );
  }
  if (usage.inputTokens + usage.outputTokens > 0) {
    lines.push(`Tokens  ${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out`);
  }
  const labelled = Object.entries(labels).map(([name, value]) => oneLine(`${name}=${value}`));
  if (labelled.length > 0) lines.push(`Labels  ${labelled.join(', ')}`);
  if (remote !== undefined) {
    const { passed, failed, error, pending } = remote.counts;
    lines.push(`Remote  ${passed} passed, ${failed} failed, ${error} errors, ${pending} pending: ${plain(remote.url)}`);
  }
  return lines;
}

function scorerCells(scorer: ScorerSummary, summary: RunSummary): string[] {
  const { name, mean, ci95, minPassRate, errors, skipped } = scorer;
  return [
    oneLine(name, 40),
    formatNumber(mean),
    formatInterval(ci95, formatNumber),
    passedText(scorer, summary),
    minPassRate === null ? '–' : `≥ ${minPassRate}`,
    formatCount(errors),
    formatCount(skipped),
  ];
}

async function errorLines({ runId, errors }: RunSummary, sources: Sources): Promise<string> {
  if (errors.length === 0) return '';
  const causes = errors.slice(0, MAX_CAUSES);
  const examples = await rowsAt(new Set(causes.map(({ firstIndex }) => firstIndex)), runId, sources);
  const lines = ['Errors'];
  for (const { count, cause, scorer, firstIndex } of causes) {
    lines.push(`  ${formatCount(count)} × ${oneLine(cause)} in ${oneLine(scorer ?? 'the task')}`);
    const row = examples.get(firstIndex);
    if (row === undefined) continue;
    const { error = '' } = row.scores.find(({ name }) => name === scorer) ?? row;
    lines.push(paint('dim', `    row ${oneLine(row.id, 40)}: ${oneLine(error, 240)}`));
  }
  if (errors.length > MAX_CAUSES) lines.push('  and other causes');
  return lines.join('\n');
}

async function rowsAt(
  indexes: Set<number>,
  runId: string,
  { store, bundle }: Sources,
): Promise<Map<number, RowResult>> {
  const rows = new Map<number, RowResult>();
  for await (const row of bundle?.rows() ?? []) {
    if (indexes.has(row.index) && rows.set(row.index, row).size === indexes.size) break;
  }
  const run = await store?.runs.find(runId).catch(() => undefined);
  if (store === undefined || run === undefined) return rows;
  for (const from of indexes)
    for await (const row of readRowResults(store, run, { from, to: from + 1 })) rows.set(from, row);
  return rows;
}

const shellWord = (text: string): string =>
  /^[\w@.:/-]+$/.test(text) ? text : `'${plain(text).replaceAll("'", `'\\''`)}'`;

async function verdictLines(summary: GatedSummary, { store, bundle }: Sources): Promise<string> {
  const { runId, status, failure, rows } = summary;
  const id = shellWord(runId);
  if (status === 'running') return paint('yellow', bundle ? 'Exported while it was running.' : 'Still running.');
  if (status === 'cancelled')
    return `${paint('yellow', 'Cancelled.')} Finished rows are kept. To go on: temporal-evals retry ${id}`;
  if (failure !== undefined) {
    const fullText = store && (await fullTextOf(store, runId, failure.type));
    const detail = fullText === undefined || fullText === failure.message ? '' : `\n${plain(fullText)}`;
    return `${paint('red', `✗ Failed (${oneLine(failure.type)}).`)} ${plain(failure.message)}${detail}`;
  }
  return [
    ...(summary.passed
      ? [paint('green', '✓ Passed.')]
      : misses(summary).map((gate) => `${paint('red', '✗ Missed:')} ${oneLine(gate, 1000)}`)),
    ...(!summary.passed && rows.failed > 0
      ? [`To see what failed: temporal-evals show ${shellWord(bundle?.outputDir ?? runId)} --status failed`]
      : []),
    ...(rows.error > 0 && bundle === undefined ? [await errorAdvice(summary, store)] : []),
  ].join('\n');
}

async function errorAdvice({ runId, errors }: RunSummary, store?: Store): Promise<string> {
  const run = await store?.runs.find(runId).catch(() => undefined);
  return run?.spec.rescore !== undefined && errors.every(({ scorer }) => scorer === undefined)
    ? 'The run that was rescored has no output for those rows. Retry that one, then rescore it again.'
    : `To redo the errors: temporal-evals retry ${shellWord(runId)}`;
}
