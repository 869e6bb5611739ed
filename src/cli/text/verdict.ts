import { shellWord } from '../../common/text';
import { nextStep } from '../../runs/next-step';
import type { RunReader } from '../../runs/reader';
import { isLoaded } from '../../runs/run';
import { verdictOf } from '../../runs/verdict';
import { fullTextOf } from '../../runtime/run-ending';
import type { RunFailure } from '../../steps/summary';
import type { Store } from '../../store/store';
import { oneLine, paint, plain } from '../terminal';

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
  const retry = `temporal-evals retry ${shellWord(runId)}`;
  if (status === 'failed') {
    const advice =
      record === undefined || isLoaded(record) ? '' : `\nIt has no rows yet. Fix the cause, then: ${retry}`;
    return `${paint('red', `✗ Failed (${oneLine(failure?.type ?? 'no cause is recorded')}).`)} ${cause ?? ''}${advice}`;
  }

  // Whatever kept a later pass from beginning would stop the next one too, so it takes the place of the usual advice.
  const refusal =
    failure && `${paint('red', `✗ A later pass could not begin (${oneLine(failure.type)}).`)} ${cause ?? ''}`;
  if (status === 'cancelled')
    return `${paint('yellow', 'Cancelled.')} Finished rows are kept.${refusal ? `\n${refusal}` : ` To go on: ${retry}`}`;
  return [...gateLines(run), refusal ?? (record && errorAdvice(run))].filter(Boolean).join('\n');
}

async function failureText({ type, message }: RunFailure, runId: string, store?: Store): Promise<string> {
  const fullText = store && (await fullTextOf(store, runId, type));
  return plain(fullText === undefined || fullText === message ? message : `${message}\n${fullText}`);
}

function gateLines({ summary, name }: RunReader): string[] {
  const { outcome, reasons } = verdictOf(summary);
  if (outcome === 'passed') return [paint('green', '✓ Passed.')];
  const lines = reasons.map((reason) => `${paint('red', '✗ Missed:')} ${oneLine(reason, 1000)}`);
  if (summary.rows.failed > 0) lines.push(`To see what failed: temporal-evals show ${shellWord(name)} --status failed`);
  return lines;
}

function errorAdvice(run: RunReader): string | undefined {
  const step = nextStep(run);
  return step && [step.text, step.command].filter(Boolean).join(' ');
}
