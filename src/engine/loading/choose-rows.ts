import { hasManifest, loadBundle } from '../../bundle/load-bundle';
import type { Row } from '../../datasets/row';
import { invalidInput } from '../../errors/errors';
import { warn } from '../../errors/warn';
import type { RunReader } from '../../runs/reader';
import { choiceText } from '../../runs/row-choice';
import { fieldOf } from '../../runs/row-head';
import type { RowChoice } from '../../steps/inputs';
import { findEndedRun } from '../../store/find-run';
import { openStoredRun } from '../../store/stored-run';
import { hasValue } from '../../text/json';
import { listIds, plural } from '../../text/text';
import type { StepScope } from '../run-scope';

const MAX_IDS = 5;

/**
 * Streams the rows that meet every part of a choice, up to `limit`. They keep their ids, and are numbered afresh.
 *
 * @throws EvalsError `InvalidInput` when the dataset lacks a row, a field or a value that was named, or no row is chosen.
 */
export async function* chooseRows(
  rows: AsyncIterable<Row>,
  { only, where = {}, failedIn, key, limit }: RowChoice & { key: string; limit?: number },
  scope: StepScope,
): AsyncIterable<Row> {
  const unseenFailures =
    failedIn === undefined ? undefined : await readFailedIds(await openSource(failedIn, key, scope));
  const conditions = Object.entries(where);
  const unseenIds = new Set(only);
  const unseenFields = new Set(Object.keys(where));
  let unseenValues = conditions.flatMap(([name, values]) => [values].flat().map((value) => ({ name, value })));
  let seen = 0;
  let chosen = 0;

  for await (const row of rows) {
    seen++;
    const isNamed = unseenIds.delete(row.id) || only === undefined;
    const hasFailed = unseenFailures?.delete(row.id) ?? true;
    for (const name of unseenFields) if (fieldOf(row, name) !== undefined) unseenFields.delete(name);
    unseenValues = unseenValues.filter(({ name, value }) => !hasValue(fieldOf(row, name), value));
    const isMatch = conditions.every(([name, wanted]) => hasValue(fieldOf(row, name), wanted));
    if (isNamed && isMatch && hasFailed && chosen !== limit) yield { ...row, index: chosen++ };
    // The rest is read only for as long as it may hold a row to take, or an id or a value to check.
    if (chosen > 0 && unseenIds.size + unseenValues.length === 0 && (only !== undefined || chosen === limit)) return;
  }

  if (unseenIds.size > 0) throw invalidInput(`The dataset has no row with the id ${quoted(unseenIds)}.`);
  if (unseenFields.size > 0) throw invalidInput(`No row has a metadata field or a variable ${quoted(unseenFields)}.`);
  if (chosen === 0) {
    const choice = choiceText({ only, where, failedIn });
    throw invalidInput(`No row is chosen by ${choice}. The dataset has ${plural(seen, 'row')}.`);
  }
  // One mistyped value among several would leave its rows out of a run that passes.
  const missing = unseenValues.map(({ name, value }) => `${name}=${value}`);
  if (missing.length > 0) throw invalidInput(`No row has ${quoted(missing)}.`);
  // A row that has no id of its own gets a new one when it is edited.
  if (unseenFailures !== undefined && unseenFailures.size > 0)
    warn(`of the rows that failed in ${failedIn}, the dataset no longer has ${quoted(unseenFailures)}.`);
}

const quoted = (names: Iterable<string>): string => listIds([...names], MAX_IDS, JSON.stringify);

async function openSource(reference: string, key: string, { store }: StepScope): Promise<RunReader> {
  if (hasManifest(reference) && (await store.runs.find(reference)) === undefined) return loadBundle(reference);
  return openStoredRun(store, await findEndedRun(store, reference, key));
}

async function readFailedIds(run: RunReader): Promise<Set<string>> {
  const ids = new Set<string>();
  for await (const { id, status } of run.heads()) if (status === 'failed' || status === 'error') ids.add(id);
  if (ids.size > 0) return ids;
  throw invalidInput(`No row failed or was an error in run "${run.summary.runId}", so --failed-in chooses none.`);
}
