import { setTimeout as sleep } from 'node:timers/promises';
import type * as CliProgress from 'cli-progress';
import { formatUsd } from '../report/cost-wording';
import type { RunGroup } from '../runner/run-group';
import type { RunProgress } from '../steps/summary';
import type { Store } from '../store/store';
import { temporalSettings } from '../temporal-server/temporal-target';
import { formatCount, note, oneLine } from './terminal';

const BAR_EVERY_MS = 400;
/** A configured server may be Temporal Cloud, which bills each query. */
const BILLED_BAR_EVERY_MS = 2500;
const LINE_EVERY_MS = 10_000;

const localTime = (time: string): string => new Date(time).toTimeString().slice(0, 8);

/** The cost and the wait come before the outcomes, since a terminal cuts the bar's line at its width. */
function countsOf({ total, pending, passed, failed, error, usd, unpriced, waiting }: RunProgress): string {
  const time = waiting && (waiting.since ? `since ${localTime(waiting.since)}` : `until ${localTime(waiting.until)}`);
  const wait = waiting === undefined ? '' : `waiting ${time ?? ''} for ${oneLine(waiting.reason, 200)}, `;
  const errors = error === 1 ? '1 error' : `${error} errors`;
  const isUnknown = unpriced && !usd;
  const cost = usd === undefined || isUnknown ? '' : `${unpriced ? 'at least ' : ''}${formatUsd(usd)}, `;
  return `${formatCount(total - pending)}/${formatCount(total)} rows, ${cost}${wait}${passed} passed, ${failed} failed, ${errors}${isUnknown ? ', cost unknown' : ''}`;
}

/** Changes when the runs' rows move or their batches do, which the store tells for free. */
async function standingOf(store: Store, ids: string[]): Promise<string> {
  const standings = ids.map(async (id) => {
    const { ref, status } = await store.runs.get(id);
    const batches = await store.providerBatches.list(ref);
    // Each tenth of a batch is worth a line.
    const states = batches.map(({ state, finished = 0, requests, trouble }) => [
      state,
      Math.floor((10 * finished) / requests),
      trouble?.cause,
    ]);
    return [status, (await store.claims.pass(ref))?.counts, states];
  });
  return JSON.stringify(await Promise.all(standings));
}

/** Shows a run's progress on stderr until it ends: a bar on a terminal, else a line now and then. */
export async function withProgress<Value>(
  store: Store,
  runs: RunGroup,
  key: string,
  ending: Promise<Value>,
): Promise<Value> {
  const ended = new AbortController();
  const bar = process.stderr.isTTY ? await createBar(key) : undefined;
  const barEveryMs = temporalSettings().connectionOptions.address ? BILLED_BAR_EVERY_MS : BAR_EVERY_MS;

  async function poll(): Promise<void> {
    for (let shown: string | undefined; ;) {
      await sleep(bar === undefined ? LINE_EVERY_MS : barEveryMs, undefined, { signal: ended.signal });
      // A day's wait for a batch would otherwise take thousands of queries, and as many lines.
      const standing = await standingOf(store, runs.ids).catch(() => undefined);
      if (standing !== undefined && standing === shown) continue;
      const progress = await runs.progress().catch(() => undefined);
      shown = progress?.waiting?.since === undefined ? undefined : standing;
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
