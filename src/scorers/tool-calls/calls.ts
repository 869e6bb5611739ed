import { z } from 'zod';
import { isRecord, parseJson } from '../../common/json';
import { fromCell, invalidExpected } from '../expected';

export interface Call {
  name: string;
  arguments: unknown;
}

/** Arguments are often kept as the JSON text that the model wrote. None at all are `{}`. */
export function toCall({ name, arguments: given }: { name: string; arguments?: unknown }): Call {
  const parsed = typeof given === 'string' ? parseJson(given.trim() || '{}') : undefined;
  return { name, arguments: (typeof parsed === 'object' ? parsed : given) ?? {} };
}

/** Arguments under another name would go unchecked. */
const OTHER_NAMES = ['args', 'kwargs', 'input', 'parameters', 'params'];
const named = z
  .looseObject({ name: z.string(), arguments: z.unknown().optional() })
  .refine((call) => 'arguments' in call || !OTHER_NAMES.some((name) => name in call));
const expectedCall = z.union([
  named,
  z.string().transform((name) => ({ name })),
  z.object({ function: named }).transform((call) => call.function),
]);

/** Reads `{ name, arguments }[]`. An item may also be a bare name, or a call of the Chat Completions API. */
export function expectedCalls(expected: unknown): Call[] {
  const list = fromCell(expected);
  const { data } = z.array(expectedCall).safeParse(isRecord(list) ? [list] : list);
  if (data !== undefined) return data.map(toCall);
  throw invalidExpected(
    'toolCallsMatch expects a list of { name, arguments }. If the row has them elsewhere or in another form, use its expected option.',
  );
}

export interface Difference {
  path: (string | number)[];
  expected: unknown;
  actual: unknown;
}

const own = (object: Record<string, unknown>, key: string): unknown =>
  Object.hasOwn(object, key) ? object[key] : undefined;

/** Where two values first differ. With `partly`, an object may have more keys than expected, at any depth. */
export function firstDifference(expected: unknown, actual: unknown, partly: boolean): Difference | undefined {
  const within = (step: string | number, wanted: unknown, given: unknown): Difference | undefined => {
    const difference = firstDifference(wanted, given, partly);
    difference?.path.unshift(step);
    return difference;
  };
  if (isRecord(expected) && isRecord(actual)) {
    for (const key of Object.keys(partly ? expected : { ...expected, ...actual })) {
      const difference = within(key, own(expected, key), own(actual, key));
      if (difference !== undefined) return difference;
    }
    return undefined;
  }
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    for (const [position, item] of expected.entries()) {
      const difference = within(position, item, actual[position]);
      if (difference !== undefined) return difference;
    }
    return undefined;
  }
  return expected === actual ? undefined : { path: [], expected, actual };
}
