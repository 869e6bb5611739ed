import { fullTextOf } from '../../client/run-ending';
import { causeName } from '../../report/views/errors';
import { nextStep } from '../../runs/next-step';
import type { RunReader } from '../../runs/reader';
import { isLoaded } from '../../runs/run';
import { verdictOf, verdictOfComparison, verdictOfResults } from '../../runs/verdict';
import type { RunFailure } from '../../steps/summary';
import type { Store } from '../../store/store';
import { shellWord } from '../../text/text';
import { formatCount, oneLine, paint, plain } from '../terminal';

const MAX_CAUSES = 3;
const SIGNS = { good: ['green', '✓'], bad: ['red', '✗'], open: ['yellow', '…'] } as const;

/**
 * A run's verdict for people, and what they can do next.
 *
 * @param store Where the run lies, unless it is a bundle.
 */
export async function verdictText(run: RunReader, store?: Store): Promise<string> {
  const { runId, status, failure } = run.summary;
  if (status === 'running') return paint('yellow', store ? 'Still running.' : 'Exported while it was running.');

  const record = await store?.runs.find(runId).catch(() => undefined);
  const cause = failure && (await failureText(failure, runId, store));
  const advice = record && adviceText(run);
  if (status === 'failed') {
    const noRows = record === undefined || isLoaded(record) ? '' : `\nIt has no rows yet. ${advice ?? ''}`;
    return `${paint('red', `✗ Failed (${oneLine(failure?.type ?? 'no cause is recorded')}).`)} ${cause ?? ''}${noRows}`;
  }

  const refusal =
    failure && `${paint('red', `✗ A later pass could not begin (${oneLine(failure.type)}).`)} ${cause ?? ''}`;
  return [...outcomeLines(run), refusal, advice].filter(Boolean).join('\n');
}

async function failureText({ type, message }: RunFailure, runId: string, store?: Store): Promise<string> {
  const fullText = store && (await fullTextOf(store, runId, type));
  return plain(fullText === undefined || fullText === message ? message : `${message}\n${fullText}`);
}

function outcomeLines({ summary, name }: RunReader): string[] {
  const { outcome, tone, title } = verdictOf(summary);
  const { reasons } = verdictOfResults(summary);
  if (outcome === 'refused') return [];
  if (tone === 'good') return [paint('green', `✓ ${title}.`)];
  if (['passed', 'cancelled', 'inconclusive'].includes(outcome))
    return [[paint('yellow', `${title}.`), ...reasons].join(' ')];
  const lines = reasons.map((reason) => `${paint('red', '✗ Missed:')} ${oneLine(reason, 1000)}`);
  if (summary.rows.failed > 0) lines.push(`To see what failed: temporal-evals show ${shellWord(name)} --status failed`);
  return lines;
}

function adviceText(run: RunReader): string | undefined {
  const step = nextStep(run);
  return step && [step.text, step.command].filter(Boolean).join(' ');
}

/** A run's verdict in short, for a list of several. */
export function verdictLine({ summary }: RunReader): string {
  const { tone, title, reasons } = verdictOf(summary);
  const { comparison, runId, errors, status } = summary;
  const [colour, sign] = SIGNS[tone];
  const againstBaseline = comparison?.passed
    ? `. Against its baseline: ${verdictOfComparison(comparison).title.toLowerCase()}`
    : '';
  const line = `${paint(colour, sign)} ${oneLine(runId, 200)}  ${title}${againstBaseline}`;
  // A failure names its causes itself.
  const causes = errors
    .slice(0, status === 'failed' ? 0 : MAX_CAUSES)
    .map((error) => `${formatCount(error.count)} × ${causeName(error)}`);
  return [line, ...[...reasons, ...causes].map((reason) => paint('dim', `    ${oneLine(reason, 1000)}`))].join('\n');
}
