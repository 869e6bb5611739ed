import { z } from 'zod';
import type { DatasetSource, PlacedRow } from '../../datasets/dataset';
import { invalidDataset } from '../../errors/errors';
import { parseOptions } from '../../errors/options';
import { hashJson, isRecord, type JsonObject } from '../../text/json';
import type { RunContext } from '../backend';
import { ignore, receive } from './rest';
import type { Settings } from './settings';

const PAGE_ROWS = 200;
const ORIGIN = Symbol.for('temporal-evals.launchdarkly.dataset');

export interface HostedRow {
  /** The row's index in LaunchDarkly. Deleted rows leave gaps. */
  id: string;
  /** Empty for a row that has only variables. */
  input: string;
  expectedOutput?: string;
  variables?: JsonObject;
  metadata?: JsonObject;
}

interface Origin {
  key: string;
  settings: () => Settings;
}

/** A hosted dataset as a run names it. */
export interface DatasetRef {
  id: string;
  /** The key by which it was asked for, and the one that events carry. */
  key: string;
  eventKey: string;
  /** The execution that read it. */
  readIn: string;
}

export const aKey = z.string().regex(/^\S+$/, 'must be a key, with no spaces');
const object = z.custom<JsonObject>(isRecord, 'must be an object').nullish();
const page = z.object({
  totalCount: z.int().nonnegative(),
  items: z.array(
    z.object({
      rowIndex: z.int().nonnegative(),
      input: z.string().nullish(),
      expectedOutput: z.string().nullish(),
      variables: object,
      metadata: object,
    }),
  ),
});
const details = z.object({ id: z.string().min(1), key: z.string().nullish(), name: z.string().nullish() });

export function hostedDataset(key: string, settings: () => Settings): DatasetSource<HostedRow> {
  parseOptions('dataset(key)', z.object({ key: aKey }), { key });
  const source: DatasetSource<HostedRow> = { read: ({ signal }) => readPages(settings(), key, signal) };
  return Object.defineProperty(source, ORIGIN, { value: { key, settings } satisfies Origin });
}

/** The dataset's key, if it is hosted in the project of these settings. Any other dataset has to be uploaded. */
export function hostedKeyOf(dataset: object | undefined, own: () => Settings): string | undefined {
  const origin = (dataset as { [ORIGIN]?: Origin } | undefined)?.[ORIGIN];
  if (origin === undefined || origin.settings === own) return origin?.key;
  const [theirs, ours] = [origin.settings(), own()];
  return theirs.projectKey === ours.projectKey && theirs.apiBaseUri === ours.apiBaseUri ? origin.key : undefined;
}

const missing = (key: string, { projectKey }: Settings): Error =>
  invalidDataset(`The LaunchDarkly project "${projectKey}" has no dataset "${key}".`);

export async function findDataset(
  settings: Settings,
  key: string,
  { signal, execution }: Pick<RunContext, 'signal' | 'execution'>,
): Promise<DatasetRef> {
  const found = await receive(settings, { method: 'GET', path: ['datasets', key], signal }, details).catch(ignore(404));
  if (found === undefined) throw missing(key, settings);
  return { id: found.id, key, eventKey: found.key || found.name || key, readIn: execution };
}

async function* readPages(settings: Settings, key: string, signal: AbortSignal): AsyncIterable<PlacedRow<HostedRow>> {
  const name = `The LaunchDarkly dataset "${key}"`;
  let offset = 0;
  let total: number;
  do {
    const query = `mode=all&limit=${PAGE_ROWS}&offset=${offset}`;
    const request = { method: 'GET', path: ['datasets', key, 'rows'], query, signal } as const;
    const found = await receive(settings, request, page).catch(ignore(404));
    if (found === undefined) throw missing(key, settings);
    total = found.totalCount;
    if (found.items.length === 0) break;
    for (const { rowIndex, input, expectedOutput, variables, metadata } of found.items) {
      const row = {
        id: String(rowIndex),
        input: input ?? '',
        expectedOutput: expectedOutput ?? undefined,
        variables: variables ?? undefined,
        metadata: metadata ?? {},
      };
      yield { row, place: `${name} row ${rowIndex}` };
    }
    offset += found.items.length;
  } while (offset < total);

  if (offset !== total) {
    throw invalidDataset(`${name} gave ${offset} rows, but says that it has ${total}. Was it edited meanwhile?`);
  }
  if (total === 0) throw invalidDataset(`${name} has no rows.`);
}

/** Whether the hosted dataset still holds just the rows that this run took from it. */
export async function isUnchanged(
  settings: Settings,
  { id, key, readIn }: DatasetRef,
  run: RunContext,
): Promise<boolean> {
  if (readIn === run.execution) return true;
  const taken = run.rows()[Symbol.asyncIterator]();
  try {
    if ((await findDataset(settings, key, run)).id !== id) return false;
    for await (const { row } of readPages(settings, key, run.signal)) {
      const next = await taken.next();
      if (next.done === true || hashJson({ ...next.value, index: undefined }) !== hashJson(row)) return false;
    }
    return (await taken.next()).done === true;
  } catch (error) {
    if (isRecord(error) && error.type === 'InvalidDataset') return false;
    throw error;
  }
}
