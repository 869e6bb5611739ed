import { setTimeout as sleep } from 'node:timers/promises';
import type * as CliProgress from 'cli-progress';
import { formatUsd } from '../report/cost-wording';
import type { RunHandle } from '../runtime/run-handle';
import { temporalSettings } from '../server/temporal-target';
import type { RunProgress } from '../steps/summary';
import { formatCount, note, oneLine } from './terminal';

const BAR_EVERY_MS = 400;
/** A configured server may be Temporal Cloud, which bills each query. */
const BILLED_BAR_EVERY_MS = 2500;
const LINE_EVERY_MS = 10_000;

const localTime = (time: string): string => new Date(time).toTimeString().slice(0, 8);

/** The cost and the wait come before the outcomes, since a terminal cuts the bar's line at its width. */
function countsOf({ total, pending, passed, failed, error, usd, unpriced, waiting }: RunProgress): string {
  const wait =
    waiting === undefined ? '' : `waiting until ${localTime(waiting.until)} for ${oneLine(waiting.reason, 200)}, `;
  const errors = error === 1 ? '1 error' : `${error} errors`;
  const isUnknown = unpriced && !usd;
  const cost = usd === undefined || isUnknown ? '' : `${unpriced ? 'at least ' : ''}${formatUsd(usd)}, `;
  return `${formatCount(total - pending)}/${formatCount(total)} rows, ${cost}${wait}${passed} passed, ${failed} failed, ${errors}${isUnknown ? ', cost unknown' : ''}`;
}

/** Shows a run's progress on stderr until it ends: a bar on a terminal, else a line now and then. */
export async function withProgress<Value>(
  handle: Pick<RunHandle, 'progress'>,
  key: string,
  ending: Promise<Value>,
): Promise<Value> {
  const ended = new AbortController();
  const bar = process.stderr.isTTY ? await createBar(key) : undefined;
  const barEveryMs = temporalSettings().connectionOptions.address ? BILLED_BAR_EVERY_MS : BAR_EVERY_MS;

  async function poll(): Promise<void> {
    for (;;) {
      await sleep(bar === undefined ? LINE_EVERY_MS : barEveryMs, undefined, { signal: ended.signal });
      const progress = await handle.progress().catch(() => undefined);
      if (ended.signal.aborted || progress === undefined || progress.phase === 'loading') continue;
      const { total, pending } = progress;
      if (bar === undefined) note(`${key}: ${countsOf(progress)}`);
      else if (bar.isActive) bar.update(total - pending, { counts: countsOf(progress) });
      else bar.start(total, total - pending, { counts: countsOf(progress) });
    }
  }
  poll().catch(() => undefined);
  try {
    return await ending;
  } finally {
    ended.abort();
    bar?.stop();
  }
}

async function createBar(key: string): Promise<CliProgress.SingleBar> {
  const { SingleBar, Presets, Format } = await import('cli-progress');
  return new SingleBar(
    {
      format: `${key} {bar} {counts}, ETA {eta_formatted}`,
      formatTime: (seconds, options, round) =>
        Number.isFinite(seconds) ? Format.TimeFormat(seconds, options, round) : '…',
      barsize: 24,
      etaBuffer: 75,
      clearOnComplete: true,
      // Cuts long lines, where the default would leave the terminal's wrapping off after a crash.
      linewrap: true,
    },
    Presets.shades_classic,
  );
}
