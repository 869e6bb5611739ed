import { configOf } from '../../definitions/definition';
import type { Monitor } from '../../definitions/monitor';
import { invalidInput } from '../../errors/errors';
import { scoreSlot } from '../../runs/result';
import { isLoaded, type RunRecord } from '../../runs/run';
import { type Firing, isScheduled } from '../../runs/window';
import type { sampleTraces } from '../../steps/contracts';
import type { InputOf } from '../../steps/define-step';
import type { WindowSummary } from '../../steps/summary';
import type { Store } from '../../store/store';
import { placeOf, preparePass, refuseOtherKey, snapshot } from '../loading/snapshot';
import type { StepScope } from '../run-scope';
import { lateRanges, noteListing } from './late-traces';
import { type Sample, sampleInto } from './sampling';

type Input = InputOf<typeof sampleTraces>;
type Bounds = NonNullable<Input['window']>;

/** Records a monitor's run with a sample of its window's traces, or reopens the one that exists and adds to its sample. */
export async function beginWindow(
  existing: RunRecord | undefined,
  monitor: Monitor,
  input: Input,
  firing: Firing | undefined,
  scope: StepScope,
): Promise<{ total: number; window: WindowSummary }> {
  const { store, runId } = scope;
  const loaded = existing !== undefined && isLoaded(existing) ? existing : undefined;
  if (loaded !== undefined) refuseOtherKey(loaded, monitor);
  if (loaded !== undefined) refuseOtherRows(loaded, monitor);
  if (loaded !== undefined) await refuseToLoseScores(loaded, monitor, store);

  const { from, to } = boundsOfPass(monitor, input, existing);
  const bounds = { from: Date.parse(from), to: Date.parse(to) };
  const counts = { seen: 0, filtered: 0, sampled: 0, late: loaded?.spec.window?.late, alreadyScored: 0 };
  const window: WindowSummary = { from, to, ...(monitor.sessions && { sessions: true }), ...counts };
  const spec = {
    ...placeOf(monitor, scope),
    // A monitor's configuration may change between passes, since each score is kept under its scorer's version.
    config: configOf(monitor, {}),
    givenParams: {},
    labels: { ...existing?.spec.labels, ...input.labels },
    window,
    scheduledAt: existing?.spec.scheduledAt ?? input.scheduledAt,
    // A window that has once run in its own time stays one that did.
    isBackfill: existing === undefined || existing.spec.isBackfill ? (firing ?? existing?.spec)?.isBackfill : undefined,
  };
  const isLive = firing !== undefined && spec.isBackfill !== true;
  let sample: Sample = { total: 0, considered: [] };
  async function fill(ref: string): Promise<Pick<RunRecord, 'total' | 'spec'>> {
    await preparePass(monitor, spec, scope);
    if (monitor.retention !== undefined) await store.expiringCopies.keepAll(monitor.key);
    const late = isLive && loaded === undefined ? await lateRanges(store, monitor, bounds, firing) : [];
    sample = await sampleInto(ref, window, late, monitor, scope);
    return { spec, total: sample.total };
  }

  const run = await (loaded === undefined ? snapshot(spec, scope, fill) : fill(loaded.ref));
  if (loaded !== undefined) await store.runs.reopen(runId, run);
  // Only now that the rows are the run's, or an attempt that failed would hide them from the next.
  if (isScheduled({ id: runId })) await noteListing(store, monitor, bounds, sample, isLive);
  return { total: run.total, window: run.spec.window ?? window };
}

function refuseOtherRows({ id, total, spec }: RunRecord, { sessions }: Monitor): void {
  if (total === 0 || (spec.window?.sessions === true) === (sessions !== undefined)) return;
  const [had, has] = sessions === undefined ? ['sessions', 'traces'] : ['traces', 'sessions'];
  throw invalidInput(
    `Run "${id}" has scored ${had}, and the monitor now scores ${has}. ` +
      'Score that time with "temporal-evals monitor run", or delete the run first.',
  );
}

/** A run shows the scorers of its last pass, so this one would put errors in the place of all that is left of it. */
async function refuseToLoseScores({ id, ref, total, spec }: RunRecord, monitor: Monitor, store: Store): Promise<void> {
  const slots = spec.config.scorers.map(scoreSlot);
  if (total === 0 || monitor.scorers.every((scorer) => slots.includes(scoreSlot(scorer)))) return;
  for await (const { forgotten } of store.rowIds.stream(ref, total)) if (!forgotten) return;
  throw invalidInput(
    `The text of every trace in run "${id}" has been erased, so today's scorers cannot score it. It keeps its scores.`,
  );
}

function boundsOfPass(monitor: Monitor, input: Input, existing: RunRecord | undefined): Bounds {
  const asked = askedBounds(monitor, input);
  if (existing?.spec.window === undefined) return asked;
  const { from, to } = existing.spec.window;
  if (input.window !== undefined) {
    if (!isLoaded(existing) || (from === asked.from && to === asked.to)) return asked;
    throw invalidInput(`Run "${existing.id}" covers ${from} to ${to}. Another window needs a new id.`);
  }
  if (input.scheduledAt !== existing.spec.scheduledAt) return { from, to };
  // A backfill reuses the ids of old runs, and counts on each to cover today's window, which may have grown.
  return { from: asked.from < from ? asked.from : from, to: asked.to > to ? asked.to : to };
}

function askedBounds({ lag, window }: Monitor, input: Input): Bounds {
  const to = input.window === undefined ? Date.parse(input.scheduledAt) - lag : Date.parse(input.window.to);
  const from = input.window === undefined ? to - window : Date.parse(input.window.from);
  if (from >= to) throw invalidInput(`The window's "from" must be before its "to".`);
  return { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
}
