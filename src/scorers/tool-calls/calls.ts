import { listNames } from '../../datasets/messages';
import { loosely } from '../../datasets/names';
import { evalsError } from '../../errors/errors';
import { isRecord, parseJson } from '../../text/json';
import { fromCell, invalidExpected } from '../expected';

export interface Call {
  name: string;
  arguments: unknown;
}

/** A call as it was written, with its arguments under any key. */
export type WrittenCall = Record<string, unknown> & { name: string };

const looseSet = (keys: string): Set<string> => new Set(keys.split(' ').map(loosely));

/** Where providers, agent frameworks and other evaluation tools put a call's arguments. */
const ARGUMENT_KEYS = looseSet(
  'arguments args kwargs input inputs input_parameters parameters params tool_input tool_args tool_arguments tool_kwargs',
);
/** These say which call it was and how it went, so a call with nothing else has no arguments. */
const OTHER_KEYS = looseSet(
  'name tool tool_name function function_name type id call_id tool_id tool_call_id tool_use_id index thought_signature ' +
    'result output response error is_error status',
);
const WRAPPERS = looseSet('function function_call tool_use');

function writtenCall(item: unknown): WrittenCall | undefined {
  if (typeof item === 'string') return { name: item };
  if (!isRecord(item)) return undefined;
  // What lies beside a wrapper stays, since the arguments may be there.
  const call = Object.fromEntries(
    Object.entries(item).flatMap(([key, value]) =>
      WRAPPERS.has(loosely(key)) && isRecord(value) && !('arguments' in item) ? Object.entries(value) : [[key, value]],
    ),
  );
  const name = call.name ?? call.toolName ?? call.tool_name ?? call.tool ?? call.function_name ?? call.function;
  return typeof name === 'string' ? { ...call, name } : undefined;
}

/** Reads a list of calls. An item may also be a bare name, or be wrapped as in the Chat Completions API. */
export function writtenCalls(calls: unknown): WrittenCall[] {
  const list = fromCell(calls);
  const read = Array.isArray(list) ? list.map(writtenCall) : [isRecord(list) ? writtenCall(list) : undefined];
  if (read.every((call) => call !== undefined)) return read;
  throw invalidExpected(
    'toolCallsMatch expects a list of { name, arguments }. If the row has them elsewhere or in another form, use its expected option.',
  );
}

/** Finds a call's arguments, or throws: those that went unchecked would let a wrong call pass. */
export function withArguments(call: WrittenCall, side: 'expected' | 'recorded'): Call {
  const { name } = call;
  const refusal = (problem: string): Error =>
    evalsError(
      side === 'expected' ? 'InvalidExpectedOutput' : 'InvalidRecording',
      `toolCallsMatch cannot tell the arguments of a call that was ${side}: ${problem}. Give it as { name, arguments }.`,
    );
  const keys = Object.keys(call).filter((key) => call[key] !== undefined);
  const known = keys.filter((key) => ARGUMENT_KEYS.has(loosely(key)));
  const unknown = keys.filter((key) => !OTHER_KEYS.has(loosely(key)));
  if (known.length === 0 && unknown.length > 0) throw refusal(`it has no "arguments", but has ${listNames(unknown)}`);

  const filled = known.filter((key) => !isEmpty(decoded(call[key])));
  const [key = 'arguments', ...rivals] = filled.includes('arguments') ? [] : filled;
  if (rivals.some((rival) => firstDifference(decoded(call[key]), decoded(call[rival]), false)))
    throw refusal(`they could be under any of ${listNames(filled)}`);
  return { name, arguments: decoded(call[key]) };
}

/** Arguments are often kept as the JSON text that the model wrote. None at all are `{}`. */
function decoded(given: unknown): unknown {
  const parsed = typeof given === 'string' ? parseJson(given.trim() || '{}') : undefined;
  return (typeof parsed === 'object' ? parsed : given) ?? {};
}

const isEmpty = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && Object.keys(value).length === 0;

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
