import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Loading } from '../../backends/backend';
import { type Dataset, type DatasetSource, fileSourceOf, type ReadContext } from '../../datasets/dataset';
import { inRandomOrder } from '../../datasets/random-order';
import { currentRead } from '../../datasets/read-context';
import { readRows } from '../../datasets/read-rows';
import type { Row, RowInput } from '../../datasets/row';
import { configOf } from '../../definitions/definition';
import type { Evaluation } from '../../definitions/evaluation';
import { rescoreFingerprints, scorerFingerprints, taskFingerprints } from '../../definitions/fingerprints';
import { checkParams } from '../../definitions/params';
import { invalidDataset, invalidInput } from '../../errors/errors';
import { withScorersOf } from '../../runs/provenance';
import { choiceOf, namesRows } from '../../runs/row-choice';
import type { RunRecord, RunSpec } from '../../runs/run';
import { withTrials } from '../../runs/trials';
import type { EvaluationInput } from '../../steps/inputs';
import type { JsonObject } from '../../text/json';
import { baselineAskedFor, pinBaseline } from '../baseline/baseline';
import { checkEarlyStop, planEarlyStop, wantsEarlyStop } from '../baseline/early-stop';
import { batchApiSetting } from '../provider-batches/setting';
import { configFor, type StepScope } from '../run-scope';
import { chooseRows } from './choose-rows';
import { datasetFingerprint } from './dataset-file';
import { copyOutputs, openRescoreSource } from './rescore';
import { RowChecks } from './row-checks';
import { placeOf, preparePass, snapshot } from './snapshot';

export type LoadInput = EvaluationInput & { scheduled?: boolean };

/** Records a new run of an evaluation, with the rows of its dataset or of the run that it rescores. */
export function beginRun(definition: Evaluation, input: LoadInput, scope: StepScope): Promise<RunRecord> {
  if (input.rescore !== undefined && ((choiceOf(input) ?? input.trials) !== undefined || input.stopEarly === true))
    throw invalidInput(
      'A rescore takes all the rows of its run, so it cannot have only, where, failedIn, sample, stopEarly or trials.',
    );
  return input.rescore === undefined
    ? loadDataset(definition, input, scope)
    : loadRescored(definition, input, input.rescore, scope);
}

/** The input with which a run began, as far as its record tells. */
export const inputOf = ({ key, spec }: RunRecord): EvaluationInput => ({
  evaluation: key,
  params: spec.givenParams,
  labels: spec.labels,
  // A rescore has its rows and trials from its source.
  ...(spec.rescore === undefined
    ? { limit: spec.limit, trials: spec.trials, ...spec.choice }
    : { rescore: spec.rescore }),
});

async function loadDataset(definition: Evaluation, input: LoadInput, scope: StepScope): Promise<RunRecord> {
  const { limit, trials = definition.trials, cache, labels = {} } = input;
  const givenParams = (input.params ?? {}) as JsonObject;
  const config = configOf(definition, checkParams(definition, givenParams));
  const choice = choiceOf(input);
  const stopsEarly = wantsEarlyStop(definition, input);
  const templateRules = definition.backend?.templateRules ?? 'own';
  const spec: RunSpec = {
    ...placeOf(definition, scope),
    labels,
    givenParams,
    config,
    limit,
    trials,
    choice,
    order: stopsEarly || input.sample !== undefined ? 'random' : undefined,
    cache,
    baseline: baselineAskedFor(input),
    batchApi: batchApiSetting(definition, input),
    templateRules,
    isScheduled: input.scheduled,
  };

  if (stopsEarly) checkEarlyStop(spec);

  return snapshot(spec, scope, async (ref) => {
    const checks = new RowChecks(definition, spec);
    const { dataset, rows, baseDir } = await openDataset(definition, spec, input.rows, scope, checks.check);
    const loading = (limit ?? choice) === undefined ? { dataset } : {};
    const total = await scope.store.rows.append(ref, checked(withTrials(rows, trials), definition, loading));
    checks.finish();
    const pinned = await pinBaseline(definition, { ref, total, spec }, scope);
    await preparePass(definition, pinned, scope, loading);
    const stopEarly = stopsEarly ? await planEarlyStop(definition, pinned, input, scope) : undefined;

    const datasetFile = fileSourceOf(dataset)?.pathFrom(baseDir);
    const fingerprints = {
      ...scorerFingerprints(definition),
      ...taskFingerprints(definition, config.params),
      ...(await datasetFingerprint(datasetFile)),
    };
    const taken = total / (trials ?? 1);
    const isCut = !namesRows(choice) && (limit === taken || choice?.sample === taken);
    const size = isCut ? await countRowsQuickly(dataset, { baseDir, signal: scope.signal }) : undefined;
    const wholeDatasetRows = size === taken ? undefined : size;
    return { total, spec: { ...pinned, stopEarly, wholeDatasetRows, datasetFile, provenance: { fingerprints } } };
  });
}

async function loadRescored(
  definition: Evaluation,
  input: EvaluationInput,
  rescore: NonNullable<EvaluationInput['rescore']>,
  scope: StepScope,
): Promise<RunRecord> {
  const { labels = {}, cache } = input;
  const source = await openRescoreSource(rescore, definition, scope);
  const inherited = {
    ...placeOf(definition, scope),
    labels,
    config: source.config,
    givenParams: source.config.params,
    // A part of the dataset stays one, so that it is not taken for a baseline of the whole.
    limit: source.limit,
    choice: source.choice,
    trials: source.summary.trials,
    cache,
    baseline: baselineAskedFor(input),
    batchApi: batchApiSetting(definition, input),
    rescore,
    outputsId: source.outputsId,
    provenance: withScorersOf(source.provenance, rescoreFingerprints(definition)),
  };
  const spec = { ...inherited, config: configFor(definition, { spec: inherited }) };
  return snapshot(spec, scope, async (ref) => {
    const total = await copyOutputs(source, ref, spec, definition, scope);
    const checks = new RowChecks(definition, spec);
    for await (const row of scope.store.rows.stream(ref, total)) checks.check(row, `Row ${JSON.stringify(row.id)}`);
    checks.finish();
    if ('bundle' in rescore) await scope.store.annotations.adopt(definition.key, await source.annotations());
    const pinned = await pinBaseline(definition, { ref, total, spec }, scope);
    await preparePass(definition, pinned, scope);
    return { total, spec: pinned };
  });
}

/** The rows that a run with this spec takes, without their trials. */
export async function openDataset(
  definition: Evaluation,
  { config, choice, limit, trials, order }: RunSpec,
  givenRows: EvaluationInput['rows'],
  scope: StepScope,
  check?: RowChecks['check'],
): Promise<{ dataset: Dataset<RowInput>; rows: AsyncIterable<Row>; baseDir: string }> {
  const given = (givenRows as RowInput[] | undefined) ?? definition.dataset;
  if (given === undefined) throw invalidDataset(`"${definition.key}" has no dataset, and the run was given no rows.`);
  const baseDir = definition.file === undefined ? process.cwd() : dirname(definition.file);
  const context = { baseDir, signal: scope.signal };
  const dataset = typeof given === 'function' ? await currentRead.run(context, () => given(config.params)) : given;
  const rows = namesRows(choice)
    ? chooseRows(readRows(dataset, { ...context, check }), { ...choice, key: config.key, limit }, scope)
    : readRows(dataset, { ...context, limit, trials, check });
  return { dataset, rows: order === 'random' ? inRandomOrder(rows, choice?.sample) : rows, baseDir };
}

function checked(rows: AsyncIterable<Row>, { backend }: Evaluation, { dataset }: Loading): AsyncIterable<Row> {
  async function* checkedByBackend(): AsyncIterable<Row> {
    for await (const row of rows) {
      backend?.checkRow?.(row, dataset);
      yield row;
    }
  }
  return backend === undefined ? rows : checkedByBackend();
}

/** A larger file would hold up a run that was meant to be quick. */
const MAX_COUNTED_BYTES = 5 * 1024 * 1024;

/** The number of rows in an array or a small file. Other datasets may be slow, paid for or readable only once. */
async function countRowsQuickly(dataset: Dataset<RowInput>, context: ReadContext): Promise<number | undefined> {
  if (Array.isArray(dataset)) return dataset.length;
  const path = fileSourceOf(dataset)?.pathFrom(context.baseDir);
  if (path === undefined) return undefined;
  try {
    const file = await stat(path);
    if (!file.isFile() || file.size > MAX_COUNTED_BYTES) return undefined;
    const rows = (dataset as DatasetSource<RowInput>).read(context)[Symbol.asyncIterator]();
    let count = 0;
    while ((await rows.next()).done !== true) count++;
    return count;
  } catch {
    // A bad row beyond the limit is no fault of this run.
    return undefined;
  }
}
