import type { RunReader } from '../runs/reader';
import { byRow } from '../runs/trials';
import type { Json } from '../text/json';

const SAMPLED_ROWS = 200;
const MAX_FIELDS = 6;
const MAX_VALUE_LENGTH = 100;

/** The metadata fields and variables of a run's first rows, each with its values there. */
export async function sampleFields(run: RunReader): Promise<Map<string, Json[]>> {
  const fields = new Map<string, Json[]>();
  let sampled = 0;
  for await (const { trials } of byRow(run.rows())) {
    const [{ metadata, variables }] = trials;
    for (const [name, value] of Object.entries({ ...variables, ...metadata })) {
      const values = fields.get(name) ?? [];
      fields.set(name, values);
      values.push(value);
    }
    if (++sampled === SAMPLED_ROWS) break;
  }
  return fields;
}

/** The fields that look like categories: their values are short, and repeat. */
export async function categoryFields(run: RunReader): Promise<string[]> {
  const isShort = (value: Json): boolean =>
    value === null || (typeof value !== 'object' && String(value).length <= MAX_VALUE_LENGTH);
  return [...(await sampleFields(run))]
    .filter(([, values]) => values.every(isShort) && new Set(values).size <= values.length / 2)
    .slice(0, MAX_FIELDS)
    .map(([name]) => name);
}
