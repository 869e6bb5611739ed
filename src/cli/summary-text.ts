import { missedGates } from '../runs/gates';
import { fullTextOf } from '../runtime/run-ending';
import type { RunSummary, ScorerSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { readRowResults } from '../store/stored-run';
import { formatCount, formatNumber, oneLine, paint, plain, table } from './terminal';

const MAX_CAUSES = 8;

/** A run's summary for people. With the store, each cause of errors comes with one of its messages. */
export async function summaryText(summary: RunSummary, store?: Store): Promise<string> {
  const { key, runId, scorers } = summary;
  const sections = [
    [`${paint('bold', key)}  ${paint('dim', `run ${oneLine(runId, 200)}`)}`, ...countLines(summary)].join('\n'),
    scorers.length > 0
      ? table(
          ['Scorer', 'Mean', '95% interval', 'Passed', 'Gate', 'Errors', 'Skipped'],
          scorers.map((scorer) => scorerCells(scorer, summary)),
        )
      : '',
    await errorLines(summary, store),
    await verdictLines(summary, store),
  ];
  return sections.filter((section) => section !== '').join('\n\n');
}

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

function scorerCells(
  { name, mean, ci95, passRate, minPassRate, errors, skipped }: ScorerSummary,
  { rows }: RunSummary,
): string[] {
  const counted = rows.total - skipped;
  return [
    oneLine(name, 40),
    formatNumber(mean),
    ci95 === null ? '–' : ci95.map((bound) => formatNumber(bound)).join(' to '),
    passRate === null ? '–' : `${formatCount(Math.round(passRate * counted))} of ${formatCount(counted)}`,
    minPassRate === null ? '–' : `≥ ${minPassRate}`,
    formatCount(errors),
    formatCount(skipped),
  ];
}

async function errorLines({ runId, errors }: RunSummary, store?: Store): Promise<string> {
  if (errors.length === 0) return '';
  const run = await store?.runs.find(runId).catch(() => undefined);
  const lines = ['Errors'];
  for (const { count, cause, scorer, firstIndex } of errors.slice(0, MAX_CAUSES)) {
    lines.push(`  ${formatCount(count)} × ${oneLine(cause)} in ${oneLine(scorer ?? 'the task')}`);
    if (store === undefined || run === undefined) continue;
    for await (const row of readRowResults(store, run, { from: firstIndex, to: firstIndex + 1 })) {
      const { error = '' } = row.scores.find(({ name }) => name === scorer) ?? row;
      lines.push(paint('dim', `    row ${oneLine(row.id, 40)}: ${oneLine(error, 240)}`));
    }
  }
  if (errors.length > MAX_CAUSES) lines.push('  and other causes');
  return lines.join('\n');
}

async function verdictLines(summary: RunSummary, store?: Store): Promise<string> {
  const { runId, status, failure, rows } = summary;
  const id = /^[\w@.:/-]+$/.test(runId) ? runId : `'${plain(runId).replaceAll("'", `'\\''`)}'`;
  if (status === 'running') return paint('yellow', 'Still running.');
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
      : missedGates(summary).map((gate) => `${paint('red', '✗ Missed:')} ${oneLine(gate, 300)}`)),
    ...(!summary.passed && rows.failed > 0 ? [`To see what failed: temporal-evals show ${id} --status failed`] : []),
    ...(rows.error > 0 ? [`To redo the errors: temporal-evals retry ${id}`] : []),
  ].join('\n');
}
