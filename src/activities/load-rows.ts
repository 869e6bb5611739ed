import { dirname } from 'node:path';
import type { Loading } from '../backends/backend';
import { evalsError, invalidDataset } from '../common/errors';
import type { JsonObject } from '../common/json';
import type { Dataset } from '../datasets/dataset';
import { readRows } from '../datasets/read-rows';
import type { Row, RowInput } from '../datasets/row';
import { configOf } from '../definitions/definition';
import type { Evaluation } from '../definitions/evaluation';
import { checkParams } from '../definitions/params';
import { configChanges } from '../runs/config';
import type { RunRecord, RunSpec } from '../runs/run';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import { copyOutputs, openRescoreSource } from '../engine/rescore';
import { configFor, configurationChanged, type StepScope } from '../engine/run-scope';
import { placeOf, prepareBackend, refuseOtherKey, snapshot } from '../engine/snapshot';

type Input = InputOf<typeof contracts.loadRows>;

export async function loadRows(given: Input, scope: StepScope): Promise<OutputOf<typeof contracts.loadRows>> {
  const existing = await scope.store.runs.find(scope.runId);
  const isRetry = given.retry === true && existing !== undefined;
  const input = isRetry ? { evaluation: existing.key, allowChanged: given.allowChanged } : given;
  const definition = scope.worker.catalog.get('evaluation', input.evaluation);
  if (existing !== undefined) await continueRun(existing, definition, input, scope);
  const run = existing ?? (await beginRun(definition, input, scope));
  // A run with no pass is this step's own work, from an attempt whose answer was lost.
  return { total: run.total, continued: run.pass > 0 };
}

async function beginRun(definition: Evaluation, input: Input, scope: StepScope): Promise<RunRecord> {
  const { rescore } = input;
  const base = { ...placeOf(definition, scope), labels: input.labels ?? {} };

  if (rescore !== undefined) {
    const source = await openRescoreSource(rescore, definition, scope);
    const inherited = { ...base, config: source.config, givenParams: source.config.params, rescore };
    const spec = { ...inherited, config: configFor(definition, { spec: inherited }) };
    return snapshot(spec, scope, async (ref) => {
      const total = await copyOutputs(source, ref, spec, definition, scope);
      await prepareBackend(definition, spec, scope);
      return total;
    });
  }

  const givenParams = (input.params ?? {}) as JsonObject;
  const config = configOf(definition, checkParams(definition, givenParams));
  const spec = { ...base, givenParams, config, limit: input.limit };
  const dataset = await datasetOf(definition, spec, input);
  const baseDir = definition.file === undefined ? process.cwd() : dirname(definition.file);
  const rows = readRows(dataset, { baseDir, signal: scope.signal, limit: input.limit });
  const loading = input.limit === undefined ? { dataset } : {};
  return snapshot(spec, scope, async (ref) => {
    const total = await scope.store.rows.append(ref, checked(rows, definition, loading));
    await prepareBackend(definition, spec, scope, loading);
    return total;
  });
}

async function datasetOf(definition: Evaluation, spec: RunSpec, input: Input): Promise<Dataset<RowInput>> {
  const given = (input.rows as RowInput[] | undefined) ?? definition.dataset;
  if (given === undefined) throw invalidDataset(`"${definition.key}" has no dataset, and the run was given no rows.`);
  return typeof given === 'function' ? given(spec.config.params) : given;
}

async function* checked(rows: AsyncIterable<Row>, { backend }: Evaluation, { dataset }: Loading): AsyncIterable<Row> {
  for await (const row of rows) {
    backend?.checkRow?.(row, dataset);
    yield row;
  }
}

async function continueRun(run: RunRecord, definition: Evaluation, input: Input, scope: StepScope): Promise<void> {
  refuseOtherKey(run, definition);
  if (input.rescore !== undefined && JSON.stringify(input.rescore) !== JSON.stringify(run.spec.rescore)) {
    throw evalsError('InvalidInput', `There is already a run "${run.id}". A rescore needs a new id.`);
  }
  if (input.limit !== undefined && input.limit !== run.spec.limit && input.limit !== run.total) {
    throw evalsError('InvalidInput', `Run "${run.id}" keeps its ${run.total} rows. Another limit needs a new id.`);
  }
  const givenParams = (input.params ?? run.spec.givenParams) as JsonObject;
  const config =
    run.spec.rescore === undefined
      ? configOf(definition, checkParams(definition, givenParams))
      : configFor(definition, run);
  const changes = configChanges(run.spec.config, config);
  if (changes.length > 0 && input.allowChanged !== true) throw configurationChanged(run.id, changes);

  const labels = { ...run.spec.labels, ...input.labels };
  const spec = { ...run.spec, ...placeOf(definition, scope), config, givenParams, labels };
  if (spec.backend !== run.spec.backend) {
    for await (const row of scope.store.rows.stream(run.ref, run.total)) definition.backend?.checkRow?.(row);
  }
  await prepareBackend(definition, spec, scope, { continued: { allowChanged: input.allowChanged === true } });
  await scope.store.runs.reopen(run.id, { spec, total: run.total });
}
