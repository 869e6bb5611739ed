import type { Row } from '../../datasets/row';
import { configOf } from '../../definitions/definition';
import type { Evaluation } from '../../definitions/evaluation';
import { rescoreFingerprints, scorerFingerprints, taskFingerprints } from '../../definitions/fingerprints';
import { checkParams } from '../../definitions/params';
import { type EvalsError, evalsError, invalidInput } from '../../errors/errors';
import { warn } from '../../errors/warn';
import { configChanges, type RunConfig } from '../../runs/config';
import { editedParts, mixedWarning, type Provenance, scorerPart } from '../../runs/provenance';
import { choiceOf } from '../../runs/row-choice';
import { datasetRowsOf, type RunRecord } from '../../runs/run';
import type { EvaluationInput } from '../../steps/inputs';
import { hashJson, type JsonObject } from '../../text/json';
import { plural, shellWord } from '../../text/text';
import { baselineAskedFor, pinBaseline } from '../baseline/baseline';
import { checkEarlyStop, planEarlyStop, wantsEarlyStop } from '../baseline/early-stop';
import { batchApiSetting, refuseLeavingBatches } from '../provider-batches/setting';
import { configFor, configurationChanged, type StepScope } from '../run-scope';
import { openDataset } from './begin-run';
import { datasetFingerprint } from './dataset-file';
import { placeOf, preparePass, refuseOtherKey } from './snapshot';

/** Reopens an evaluation's run for another pass, unless the input or the definition contradicts it. */
export async function continueRun(
  run: RunRecord,
  definition: Evaluation,
  input: EvaluationInput,
  scope: StepScope,
): Promise<void> {
  const { store } = scope;
  refuseOtherKey(run, definition);
  if (input.rescore !== undefined && JSON.stringify(input.rescore) !== JSON.stringify(run.spec.rescore))
    throw invalidInput(`There is already a run "${run.id}". A rescore needs a new id.`);
  refuseOtherRows(run, definition, input);

  const givenParams = (input.params ?? run.spec.givenParams) as JsonObject;
  const config =
    run.spec.rescore === undefined
      ? configOf(definition, checkParams(definition, givenParams), run.spec.baseline?.pinned)
      : configFor(definition, run);
  const changes = configChanges(withRevisedScorers(run.spec.config, definition), config);
  if (changes.length > 0 && input.allowChanged !== true) throw configurationChanged(run.id, changes);

  // Mending a bug is what a retry is for. And a second attempt at this step finds the run that its first one began.
  const mayMix = input.retry === true || input.allowChanged === true || run.spec.execution === scope.execution;
  const keepsOutputs = run.spec.rescore !== undefined && (mayMix || input.rescore !== undefined);
  const code = keepsOutputs ? rescoreFingerprints(definition) : taskFingerprints(definition, config.params);
  const { edits, provenance } = noteEdits(run, definition, config, {
    ...(definition.version === undefined && code),
    ...(mayMix && (await datasetFingerprint(run.spec.datasetFile))),
  });
  if (edits.length > 0 && !mayMix) throw editedSince(run.id, edits);
  if (!mayMix && run.spec.rescore === undefined && (await hasOtherRows(run, definition, input, scope)))
    throw editedSince(run.id, ['dataset']);
  if (edits.length > 0) warn(mixedWarning(run.id, edits));

  const labels = { ...run.spec.labels, ...input.labels };
  const batchApi = batchApiSetting(definition, input, run.spec);
  const cache = input.cache ?? run.spec.cache;
  const spec = { ...run.spec, ...placeOf(definition, scope), config, givenParams, labels, cache, batchApi, provenance };
  spec.baseline = baselineAskedFor(input, run.spec.baseline);
  Object.assign(spec, await pinBaseline(definition, { ...run, spec }, scope));
  await refuseLeavingBatches(store, run, spec);
  const stopsEarly = wantsEarlyStop(definition, input);
  if (stopsEarly) checkEarlyStop(spec);
  spec.stopEarly = stopsEarly ? await planEarlyStop(definition, spec, input, scope) : undefined;
  if (spec.backend !== run.spec.backend) {
    for await (const row of store.rows.stream(run.ref, run.total)) definition.backend?.checkRow?.(row);
  }
  await preparePass(definition, spec, scope, { continued: { allowChanged: input.allowChanged === true } });
  await store.runs.reopen(run.id, { spec, total: run.total });
}

/** A built-in scorer that a release has revised is no change of the user's. It scores the stored outputs afresh. */
function withRevisedScorers(config: RunConfig, { scorers }: Evaluation): RunConfig {
  const revised = config.scorers.map((old) => {
    const today = scorers.find(
      ({ name, formerVersions }) => name === old.name && formerVersions?.includes(old.version),
    );
    return { ...old, version: (today ?? old).version };
  });
  return { ...config, scorers: revised };
}

/** A pass that would run other rows than were asked for must not pass. A retry asks for the run's own. */
function refuseOtherRows(run: RunRecord, definition: Evaluation, input: EvaluationInput): void {
  const { id, spec } = run;
  if (input.retry === true || input.rescore !== undefined) return;
  const wayOut = `needs a new id. To go on with this run, use "temporal-evals retry ${shellWord(id)}".`;
  const { trials = 1 } = spec;
  if ((input.trials ?? definition.trials ?? trials) !== trials)
    throw invalidInput(`Run "${id}" keeps its ${plural(trials, 'trial')} of each row. Another number ${wayOut}`);
  const rows = datasetRowsOf(run);
  if (input.limit === undefined ? spec.limit === rows : input.limit !== spec.limit && input.limit !== rows)
    throw invalidInput(`Run "${id}" keeps its ${plural(rows, 'row')}. Another limit, or none, ${wayOut}`);
  if (hashJson(choiceOf(input)) !== hashJson(spec.choice))
    throw invalidInput(`Run "${id}" keeps the rows with which it began. Another choice of rows ${wayOut}`);
}

/** What has been edited since the run began, and its provenance with that noted. */
function noteEdits(
  { spec }: RunRecord,
  definition: Evaluation,
  config: RunConfig,
  others: Provenance['fingerprints'],
): { edits: string[]; provenance?: Provenance } {
  if (spec.provenance === undefined) return { edits: [] };
  const scorers = scorerFingerprints(definition);
  // A scorer at a new version scores every row afresh, so nothing is mixed.
  const renewed = config.scorers
    .filter(({ name, version }) => !spec.config.scorers.some((old) => old.name === name && old.version === version))
    .map(({ name }) => scorerPart(name));
  const isRenewed = ([part]: [string, string]): boolean => renewed.includes(part);
  const fingerprints = Object.fromEntries([
    ...Object.entries(spec.provenance.fingerprints).filter((entry) => !isRenewed(entry)),
    ...Object.entries(scorers).filter(isRenewed),
  ]);

  const edits = editedParts({ fingerprints }, { fingerprints: { ...scorers, ...others } });
  const edited = [...new Set([...(spec.provenance.edited ?? []).filter((part) => !renewed.includes(part)), ...edits])];
  return { edits, provenance: { fingerprints, ...(edited.length > 0 && { edited }) } };
}

/** Reads the dataset again, since rows can come from anywhere, and sets it against the run's snapshot. */
async function hasOtherRows(
  run: RunRecord,
  definition: Evaluation,
  input: EvaluationInput,
  scope: StepScope,
): Promise<boolean> {
  const { ref, total, spec } = run;
  if ((input.rows ?? definition.dataset) === undefined) return false;
  const stored = new Map<string, string>();
  for await (const row of scope.store.rows.stream(ref, total)) stored.set(row.id, contentHash(row));

  // By now `failedIn` may name another run, such as this one.
  const choice = spec.choice?.failedIn === undefined ? spec.choice : { only: [...stored.keys()] };
  const { rows } = await openDataset(definition, { ...spec, choice }, input.rows, scope);
  let same = 0;
  for await (const row of rows) {
    if (stored.get(row.id) !== contentHash(row)) return true;
    same++;
  }
  return same !== stored.size;
}

const contentHash = ({ input, expectedOutput, variables, metadata }: Row): string =>
  hashJson({ input, expectedOutput, variables, metadata });

function editedSince(runId: string, edits: string[]): EvalsError {
  return evalsError(
    'ConfigurationChanged',
    `Changed since run "${runId}" began: ${edits.join(', ')}. Its results do not tell how today's version does, so use a new id. ` +
      `To keep them and redo only its errors and pending rows, use "temporal-evals retry ${shellWord(runId)}" or --allow-changed.`,
  );
}
