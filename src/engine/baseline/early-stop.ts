// What stopping early needs of a definition, a baseline and a row. The rules themselves are in runs/early-stop.ts.
import { isSameScorer } from '../../analysis/comparable';
import { checkCompareOptions } from '../../analysis/compare-runs';
import type { Evaluation } from '../../definitions/evaluation';
import { invalidInput } from '../../errors/errors';
import type { Draw } from '../../runs/early-stop';
import { scoreSlot, TASK_SLOT } from '../../runs/result';
import { scoreStatus } from '../../runs/row-status';
import type { RunSpec } from '../../runs/run';
import { byRow } from '../../runs/trials';
import type { EvaluationInput } from '../../steps/inputs';
import type { RowScope, RowState } from '../row/row-state';
import type { StepScope } from '../run-scope';
import { openBaseline } from './baseline';

/** A retry is how the rest of the rows get done, and a rescore has no task to spare. */
export function wantsEarlyStop(definition: Evaluation, input: EvaluationInput): boolean {
  const { stopEarly, retry, rescore, alpha, baseline } = input;
  const wants = stopEarly ?? (definition.stopEarly === true && !retry && rescore === undefined);
  if (!wants && alpha !== undefined && baseline === undefined)
    throw invalidInput('alpha needs a baseline or stopEarly.');
  return wants;
}

/** Refuses a pass that is to stop early and cannot. */
export function checkEarlyStop({ order, batchApi, backend }: RunSpec): void {
  if (order === undefined)
    throw invalidInput(
      "stopEarly needs the rows in random order, and this run has its dataset's. Use a new id, or --no-stop-early.",
    );
  if (batchApi)
    throw invalidInput(
      'stopEarly saves nothing with batchApi, which sends all rows at once. Use --sample N, or drop one.',
    );
  if (backend !== undefined)
    throw invalidInput(
      `stopEarly would leave the run unfinished in ${backend}. Use --sample N, or pass --no-stop-early.`,
    );
}

/** @param spec With its baseline pinned. */
export async function planEarlyStop(
  definition: Evaluation,
  spec: RunSpec,
  { alpha }: EvaluationInput,
  { store, runId }: StepScope,
): Promise<RunSpec['stopEarly']> {
  const base = await openBaseline(store, { id: runId, spec }, definition);
  const compared = spec.config.scorers
    .filter((scorer) => scorer.kind !== 'metric' && base?.config.scorers.some((old) => isSameScorer(scorer, old)))
    .map(({ name }) => name);
  return { alpha: spec.baseline?.alpha ?? checkCompareOptions({ alpha }).alpha, compared: base && compared };
}

/** By row id: for each trial and then each compared scorer, `1` for a pass, `0` for a failure, and `-` for no score. */
type BaselineMarks = Map<string, string>;

/** A worker reads the baseline once for each pass. */
const marksByHolder = new WeakMap<object, Promise<BaselineMarks>>();

async function readMarks({ store, run, definition }: RowScope, compared: string[]): Promise<BaselineMarks> {
  const base = await openBaseline(store, run, definition.kind === 'evaluation' ? definition : undefined);
  // As in a comparison, today's threshold serves both runs, so that a new one alone flips nothing.
  const columns = run.spec.config.scorers
    .filter(({ name }) => compared.includes(name))
    .map(({ name, threshold }) => ({
      threshold,
      at: base?.config.scorers.findIndex((old) => old.name === name) ?? -1,
    }));
  const signOf = (score: number | undefined, threshold: number): string =>
    score === undefined ? '-' : score >= threshold ? '1' : '0';
  const marks: BaselineMarks = new Map();
  for await (const { id, trials } of byRow(base?.heads() ?? []))
    marks.set(
      id,
      trials.flatMap(({ scores }) => columns.map(({ at, threshold }) => signOf(scores[at]?.score, threshold))).join(''),
    );
  return marks;
}

function baselineMarks(scope: RowScope, compared: string[]): Promise<BaselineMarks> {
  const marks =
    marksByHolder.get(scope.holder) ??
    readMarks(scope, compared).catch((error: unknown) => {
      marksByHolder.delete(scope.holder);
      throw error;
    });
  marksByHolder.set(scope.holder, marks);
  return marks;
}

/** How a finished row went for each scorer. */
export async function drawsOf({ scope, row, slots }: RowState): Promise<Draw[]> {
  const { stopEarly, config } = scope.run.spec;
  const { compared = [] } = stopEarly ?? {};
  const marks = compared.length === 0 ? undefined : (await baselineMarks(scope, compared)).get(row.id);
  return config.scorers
    .filter(({ kind }) => kind !== 'metric')
    .map((scorer) => {
      const found = scoreStatus(scorer, slots.get(TASK_SLOT), slots.get(scoreSlot(scorer)));
      const status = found === 'pending' ? 'error' : found;
      const at = compared.indexOf(scorer.name);
      const mark = at < 0 ? '-' : (marks?.[(row.trial ?? 0) * compared.length + at] ?? '-');
      return mark === '-' ? [status] : [status, mark === '1'];
    });
}
