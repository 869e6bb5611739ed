import { join } from 'node:path';
import { checkBaseline } from '../../analysis/comparable';
import { checkCompareOptions, type CompareOptions, compareWithBaseline } from '../../analysis/compare-runs';
import { pairRows } from '../../analysis/pairing';
import { hasManifest, isBundle, isFolder, loadBundle } from '../../bundle/load-bundle';
import { scoringOf } from '../../definitions/definition';
import type { Evaluation } from '../../definitions/evaluation';
import { scorerFingerprints } from '../../definitions/fingerprints';
import { evalsError, invalidInput, isFailure } from '../../errors/errors';
import { warn } from '../../errors/warn';
import { alphaAtTheEnd } from '../../runs/early-stop';
import type { RunReader } from '../../runs/reader';
import type { BaselineSpec, PinnedRun, RunRecord, RunSpec } from '../../runs/run';
import { byRow } from '../../runs/trials';
import { isVariantId } from '../../runs/variants';
import type { BaselineOutcome, GatedSummary } from '../../runs/verdict';
import type { EvaluationInput } from '../../steps/inputs';
import { findBaseline, noteBaselineUse, withKey } from '../../store/find-run';
import type { Store } from '../../store/store';
import { openStoredRun, openToCompare } from '../../store/stored-run';
import type { StepScope } from '../run-scope';

/** What an input asks its run to be compared with. A retry or a reset keeps the run's own, unless it names another. */
export function baselineAskedFor(input: EvaluationInput, earlier?: BaselineSpec): BaselineSpec | undefined {
  const { baseline: reference, alpha, minPaired, retry } = input;
  if (retry === true && earlier !== undefined && (reference ?? earlier.reference) === earlier.reference)
    return { ...earlier, alpha: alpha ?? earlier.alpha, minPaired: minPaired ?? earlier.minPaired };
  if (reference !== undefined) return { reference, ...checkCompareOptions({ alpha, minPaired }) };
  if (minPaired !== undefined) throw invalidInput('minPaired needs a baseline.');
  return undefined;
}

/**
 * Settles which run a pass will be compared with, once its rows are loaded and before any is paid for. Gives the
 * run's spec with that baseline, and with its pairwise judges bound to it.
 *
 * @throws EvalsError `NotComparable` when that run has other scorers or other rows.
 */
export async function pinBaseline(
  definition: Evaluation,
  run: Pick<RunRecord, 'ref' | 'total' | 'spec'>,
  scope: StepScope,
): Promise<RunSpec> {
  const baseline = await settleBaseline(definition, run, scope);
  const config = { ...run.spec.config, ...scoringOf(definition, baseline?.pinned) };
  for (const name of config.leftOut ?? [])
    warn(`the pairwise judge "${name}" is left out, since the run has no baseline.`);
  return { ...run.spec, baseline, config };
}

async function settleBaseline(
  definition: Evaluation,
  run: Pick<RunRecord, 'ref' | 'total' | 'spec'>,
  scope: StepScope,
): Promise<BaselineSpec | undefined> {
  const { baseline, isScheduled } = run.spec;
  if (baseline === undefined) return undefined;
  const { notComparable, pinned, ...asked } = baseline;
  try {
    return { ...asked, pinned: await findAndCheck(definition, baseline, run, scope) };
  } catch (error) {
    if (!isFailure(error, 'NotComparable') && !isFailure(error, 'RunNotFound')) throw error;
    // Nobody chose a schedule's default baseline, so nobody is there to choose another. This run may become the next.
    const isDefault =
      isScheduled === true &&
      definition.schedule?.baseline === undefined &&
      asked.reference === (await baselineOfSchedule(scope.store, definition));
    if (!isDefault && notComparable === undefined) throw error;
    const cause =
      error.type === 'RunNotFound' ? `Run "${asked.reference}" has been deleted.` : firstSentence(error.message);
    return { ...asked, notComparable: `${cause} The next scheduled run that meets its own gates replaces it.` };
  }
}

/** A refusal goes on to name a way out, which nobody need take here. */
const firstSentence = (message: string): string => message.split(/(?<=\.) (?=[A-Z])/, 1).join('');

/** What an evaluation's next scheduled run is compared with. */
export const baselineOfSchedule = async (store: Store, { key, schedule }: Evaluation): Promise<string | undefined> =>
  schedule?.baseline ?? (await store.publishing.ofKey(key)).alerts.baseline;

async function findAndCheck(
  definition: Evaluation,
  baseline: BaselineSpec,
  { ref, total, spec }: Pick<RunRecord, 'ref' | 'total' | 'spec'>,
  { store, runId }: StepScope,
): Promise<PinnedRun> {
  const base =
    (await openBaseline(store, { id: runId, spec }, definition)) ??
    definition.openedBaselines?.get(baseline.reference) ??
    (await openReference(store, baseline, runId, spec));

  const scoring = { scorers: definition.scorers, provenance: { fingerprints: scorerFingerprints(definition) } };
  checkBaseline(base, scoring, baseline.minPaired);
  await pairRows(byRow(base.heads()), byRow(store.rowIds.stream(ref, total)), baseline.minPaired);
  const bundle = isBundle(base) ? base.outputDir : undefined;
  return { runId: base.summary.runId, outputsId: base.outputsId, bundle };
}

async function openReference(
  store: Store,
  { reference, minPaired }: BaselineSpec,
  runId: string,
  { config: { key, params }, givenParams, limit, choice }: RunSpec,
): Promise<RunReader> {
  if (isFolder(reference) && (await store.runs.find(reference)) === undefined)
    return loadBundle(hasManifest(join(reference, key)) ? join(reference, key) : reference);
  const needs = {
    limit,
    sample: choice?.sample,
    minPaired,
    params: isVariantId(runId, params) ? givenParams : undefined,
  };
  const record = await findBaseline(store, withKey(reference, key), runId, needs);
  if (record.id === runId) throw invalidInput(`Run "${runId}" cannot be its own baseline.`);
  await noteBaselineUse(store, record);
  return openToCompare(store, record);
}

export const isPinned = ({ summary, outputsId }: RunReader, pinned: PinnedRun | undefined): boolean =>
  summary.runId === pinned?.runId && outputsId === pinned.outputsId;

/**
 * Opens the baseline that a run has pinned, if it has one. It is the same in every step and pass, wherever `@latest`
 * has moved since.
 *
 * @throws EvalsError `NotComparable` when that baseline has been deleted or replaced.
 */
export async function openBaseline(
  store: Store,
  { id, spec: { baseline } }: Pick<RunRecord, 'id' | 'spec'>,
  definition?: Pick<Evaluation, 'openedBaselines'>,
): Promise<RunReader | undefined> {
  if (baseline?.pinned === undefined) return undefined;
  const { reference, pinned } = baseline;
  const places = [
    () => definition?.openedBaselines?.get(reference),
    () => (pinned.bundle !== undefined && hasManifest(pinned.bundle) ? loadBundle(pinned.bundle) : undefined),
    // The store may still have the run of a bundle that a later report has replaced.
    async () => {
      const record = pinned.runId === id ? undefined : await store.runs.find(pinned.runId);
      return record && openToCompare(store, record);
    },
  ];
  for (const open of places) {
    const base = await open();
    if (base !== undefined && isPinned(base, pinned)) return base;
  }
  throw evalsError(
    'NotComparable',
    `The baseline of run "${id}", run "${pinned.runId}", is no longer in ${pinned.bundle ?? 'the store'}. ` +
      'Retry it with another --baseline. To go on with none, give its id to "run --id" or "start --id".',
  );
}

export function compareOptionsOf({ baseline, stopEarly }: RunSpec): CompareOptions {
  return { alpha: stopEarly ? alphaAtTheEnd(stopEarly.alpha) : baseline?.alpha, minPaired: baseline?.minPaired };
}

/** Compares a run that has just completed with its baseline. One that cannot be read makes the run no pass. */
export async function compareWithPinned(
  store: Store,
  run: RunRecord,
  summary: GatedSummary,
  definition?: Evaluation,
): Promise<BaselineOutcome | undefined> {
  try {
    const base = summary.stoppedEarly ? undefined : await openBaseline(store, run, definition);
    const { notComparable } = run.spec.baseline ?? {};
    if (base === undefined) return notComparable === undefined ? undefined : { notComparable };
    return (await compareWithBaseline(base, await openStoredRun(store, run, summary), compareOptionsOf(run.spec)))
      .outcome;
  } catch (error) {
    if (!isFailure(error, 'NotComparable') && !isFailure(error, 'InvalidBundle')) throw error;
    return { notComparable: error.message };
  }
}
