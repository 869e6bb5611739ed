import { invalidInput } from '../errors/errors';
import { asText, findJsonProblem, hashJson, isRecord, type JsonObject } from '../text/json';
import { formatCount, oneLine, pairsText } from '../text/text';

export const MAX_VARIANTS = 100;
const MAX_SLUG = 80;

/** The values to try for each of some params. */
export type Matrix<Params = unknown> = unknown extends Params
  ? Record<string, readonly unknown[]>
  : { [Name in keyof Params]?: readonly Params[Name][] };

/** One combination of a matrix's values. */
export interface Variant {
  params: JsonObject;
  /** As in `model=small, prompt=terse`. */
  name: string;
  /** Names its folder, and ends its run's id. */
  slug: string;
}

/**
 * Every combination, with the last name changing fastest.
 *
 * @param fixed The params that all variants share.
 */
export function variantsOf(matrix: unknown, fixed: object = {}): Variant[] {
  const axes = checkMatrix(matrix, fixed);
  const combinations = axes.reduce<JsonObject[]>(
    (earlier, [name, values]) => earlier.flatMap((params) => values.map((value) => ({ ...params, [name]: value }))),
    [{}],
  );
  return combinations.map((params) => ({ params, name: pairsText(params), slug: slugOf(params) }));
}

function checkMatrix(matrix: unknown, fixed: object): [name: string, values: JsonObject[string][]][] {
  const axes = isRecord(matrix) ? Object.entries(matrix).filter(([, values]) => values !== undefined) : [];
  if (axes.length === 0)
    throw invalidInput("A matrix needs a list of values for some param, as in { model: ['a', 'b'] }.");
  const checked = axes.map(([name, values]): [string, JsonObject[string][]] => {
    const refuse = (problem: string): Error => invalidInput(`In the matrix, "${oneLine(name)}" ${problem}.`);
    if (!Array.isArray(values) || values.length === 0) throw refuse('needs a list of at least one value');
    if (Object.hasOwn(fixed, name)) throw refuse('is also given as a single param. Give it once');
    const problem = findJsonProblem(values, name);
    if (problem !== undefined) throw refuse(`has a value that is not JSON: ${problem}`);
    const seen = new Set<string>();
    for (const text of values.map(asText)) {
      if (seen.has(text)) throw refuse(`has the value "${oneLine(text)}" twice`);
      seen.add(text);
    }
    return [name, values as JsonObject[string][]];
  });
  const sizes = checked.map(([, values]) => values.length);
  const count = sizes.reduce((product, size) => product * size, 1);
  if (count <= MAX_VARIANTS) return checked;
  const factors = sizes.length > 1 ? ` (${sizes.join(' × ')})` : '';
  throw invalidInput(
    `The matrix has ${formatCount(count)} variants${factors}, and at most ${MAX_VARIANTS} can run at once.`,
  );
}

/**
 * As in `model=small,prompt=terse`, whatever the order of the names. Text that some file system would refuse, fold or
 * take for a path is replaced, and a hash of the original then keeps the slug distinct.
 */
function slugOf(params: JsonObject): string {
  const pairs = Object.keys(params)
    .sort()
    .map((name) => [name, asText(params[name])]);
  const safe = (text: string): string => text.toLowerCase().replace(/[^\w.-]+|^\.|\.$/g, '_');
  const slug = pairs.map((pair) => pair.map(safe).join('=')).join(',');
  const isFaithful = slug.length <= MAX_SLUG && pairs.flat().every((text) => safe(text) === text);
  if (isFaithful) return slug;
  const hash = `~${hashJson(pairs).slice(0, 10)}`;
  return slug.slice(0, MAX_SLUG - hash.length) + hash;
}

/** No key has either of these characters. */
export const isSlug = (folder: string): boolean => /[=~]/.test(folder);

/** Whether a matrix made the run, going by the slug at the end of its id. */
export const isVariantId = (id: string, params: JsonObject): boolean =>
  /~[\da-f]{10}$/.test(id) || Object.entries(params).some(([name, value]) => id.endsWith(slugOf({ [name]: value })));

/** Whether each wanted param has that value. The command line can only give text, so values are compared as text. */
export const hasParams = (params: Record<string, unknown>, wanted: Record<string, unknown>): boolean =>
  Object.entries(wanted).every(
    ([name, value]) => Object.hasOwn(params, name) && asText(params[name]) === asText(value),
  );

/** Of each set of params, those in which the sets differ. */
export function differingParams(all: JsonObject[]): JsonObject[] {
  const differs = (name: string): boolean => new Set(all.map((params) => hashJson([params[name]]))).size > 1;
  const names = new Set([...new Set(all.flatMap((params) => Object.keys(params)))].filter(differs));
  return all.map((params) => Object.fromEntries(Object.entries(params).filter(([name]) => names.has(name))));
}
