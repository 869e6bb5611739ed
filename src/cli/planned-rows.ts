import { dirname } from 'node:path';
import { readRows } from '../datasets/read-rows';
import type { Evaluation } from '../definitions/evaluation';
import { checkParams } from '../definitions/params';
import { loadBundle } from '../bundle/load-bundle';
import type { EvaluationInput } from '../steps/inputs';
import type { Store } from '../store/store';

/** The ids of the rows that a run is about to have, or nothing if only the run itself can find them out. */
export async function plannedRowIds(
  store: Store,
  definition: Evaluation,
  input: EvaluationInput,
  id?: string,
): Promise<Set<string> | undefined> {
  const ids = new Set<string>();
  try {
    const rows = await plannedRows(store, definition, input, id);
    if (rows === undefined) return undefined;
    for await (const row of rows) ids.add(row.id);
    return ids;
  } catch {
    // The run meets the same fault before it calls a model, and retries or reports it properly.
    return undefined;
  }
}

async function plannedRows(
  store: Store,
  definition: Evaluation,
  { rescore, params = {}, limit }: EvaluationInput,
  id?: string,
): Promise<AsyncIterable<{ id: string }> | undefined> {
  if (rescore !== undefined && 'bundle' in rescore) return (await loadBundle(rescore.bundle)).rows();
  const sourceId = rescore?.runId ?? id;
  const stored = sourceId === undefined ? undefined : await store.runs.find(sourceId);
  if (stored !== undefined) return store.rows.stream(stored.ref, stored.total);

  const { dataset: given, file } = definition;
  const dataset = typeof given === 'function' ? await given(checkParams(definition, params)) : given;
  // An iterator or a stream can be read only once, unless a function makes a new one.
  if (dataset === undefined || (dataset === given && isReadOnce(dataset))) return undefined;
  return readRows(dataset, { baseDir: dirname(file ?? '.'), signal: new AbortController().signal, limit });
}

const isReadOnce = (dataset: object): boolean =>
  !Array.isArray(dataset) && (Symbol.iterator in dataset || Symbol.asyncIterator in dataset);
