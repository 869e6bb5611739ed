import { invalidInput } from '../common/errors';
import { hashJson, type JsonObject } from '../common/json';
import { plural } from '../common/text';
import { warn } from '../common/warn';
import { configOf } from '../definitions/definition';
import type { Evaluation } from '../definitions/evaluation';
import { scorerFingerprints, taskFingerprints } from '../definitions/fingerprints';
import { checkParams } from '../definitions/params';
import { configChanges, type RunConfig } from '../runs/config';
import { editedParts, mixedWarning, type Provenance, scorerPart } from '../runs/provenance';
import { choiceOf } from '../runs/row-choice';
import { datasetRowsOf, type RunRecord } from '../runs/run';
import type { EvaluationInput } from '../steps/inputs';
import { datasetFingerprint } from './dataset-file';
import { configFor, configurationChanged, type StepScope } from './run-scope';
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
      ? configOf(definition, checkParams(definition, givenParams))
      : configFor(definition, run);
  const changes = configChanges(withRevisedScorers(run.spec.config, definition), config);
  if (changes.length > 0 && input.allowChanged !== true) throw configurationChanged(run.id, changes);
  await definition.checkRowIds?.(store.rowIds.stream(run.ref, run.total), run.id);

  const labels = { ...run.spec.labels, ...input.labels };
  const provenance = await noteEdits(run, definition, config);
  const cache = input.cache ?? run.spec.cache;
  const spec = { ...run.spec, ...placeOf(definition, scope), config, givenParams, labels, cache, provenance };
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

function refuseOtherRows(run: RunRecord, definition: Evaluation, input: EvaluationInput): void {
  const { id, spec } = run;
  const rows = datasetRowsOf(run);
  if (input.limit !== undefined && input.limit !== spec.limit && input.limit !== rows)
    throw invalidInput(`Run "${id}" keeps its ${rows} rows. Another limit needs a new id.`);
  const choice = choiceOf(input);
  if (choice !== undefined && hashJson(choice) !== hashJson(spec.choice))
    throw invalidInput(`Run "${id}" keeps the rows with which it began. Another choice of rows needs a new id.`);

  const { trials = 1 } = spec;
  const keptTrials = `Run "${id}" keeps its ${plural(trials, 'trial')} of each row. Another number needs a new id.`;
  if (input.trials !== undefined && input.trials !== trials) throw invalidInput(keptTrials);
  if (input.retry !== true && (input.trials ?? definition.trials ?? trials) !== trials) warn(keptTrials);
}

/** Warns of what has changed since the run began, and gives its provenance with that noted. */
async function noteEdits(
  { id, spec }: RunRecord,
  definition: Evaluation,
  config: RunConfig,
): Promise<Provenance | undefined> {
  if (spec.provenance === undefined) return undefined;
  const scorers = scorerFingerprints(definition);
  const now = {
    ...scorers,
    ...(spec.rescore === undefined && taskFingerprints(definition, config.params)),
    ...(await datasetFingerprint(spec.datasetFile)),
  };
  // A scorer at a new version scores every row afresh, so nothing is mixed.
  const renewed = config.scorers
    .filter(({ name, version }) => !spec.config.scorers.some((old) => old.name === name && old.version === version))
    .map(({ name }) => scorerPart(name));
  const fingerprints = {
    ...spec.provenance.fingerprints,
    ...Object.fromEntries(Object.entries(scorers).filter(([part]) => renewed.includes(part))),
  };

  const changed = editedParts({ fingerprints }, { fingerprints: now });
  if (changed.length > 0) warn(mixedWarning(id, changed));
  const edited = [
    ...new Set([...(spec.provenance.edited ?? []).filter((part) => !renewed.includes(part)), ...changed]),
  ];
  return { fingerprints, ...(edited.length > 0 && { edited }) };
}
