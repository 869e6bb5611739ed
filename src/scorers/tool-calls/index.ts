import { types } from 'node:util';
import { z } from 'zod';
import type { Row, RowInput } from '../../datasets/row';
import { aFunction, parseOptions } from '../../errors/options';
import { builtIn, isBlank, type TraceScorerOptions, traceScorerOptions } from '../built-in';
import { NO_EXPECTED } from '../scorer';
import type { Scorer } from '../types';
import { type Call, withArguments, writtenCalls } from './calls';
import { callRules, findMismatch } from './compare-calls';

export interface ToolCallsMatchOptions<Data extends RowInput = RowInput> extends TraceScorerOptions {
  /**
   * - `exact`, the default: the expected calls in their order, and no others.
   * - `inOrder`: the expected calls in their order, perhaps among others.
   * - `unordered`: the expected calls in any order, and no others.
   * - `superset`: at least the expected calls, in any order.
   * - `subset`: no call but expected ones, in any order.
   */
  mode?: 'exact' | 'inOrder' | 'unordered' | 'superset' | 'subset';
  /** With `subset`, a call may have more arguments than are expected. Default `exact`. */
  arguments?: 'exact' | 'subset' | 'ignore';
  /** The tools that count, among both expected and actual calls: names, or a test of a name. Default: all. */
  only?: readonly string[] | RegExp | ((name: string) => boolean);
  /** Picks `{ name, arguments }[]` from the row. Default: `expectedOutput`. */
  expected?: (row: Row<Data>) => unknown;
}

type Only = ToolCallsMatchOptions['only'];

const optionsSchema = z.strictObject({
  ...traceScorerOptions,
  ...callRules,
  only: z
    .union([z.array(z.string()).min(1), z.custom<Only>((test) => typeof test === 'function' || types.isRegExp(test))], {
      error: 'must be a list of names, a RegExp or a function',
    })
    .optional(),
  expected: aFunction.optional(),
});

function isCounted(name: string, only: Only): boolean {
  if (only === undefined) return true;
  if (typeof only === 'function') return only(name);
  return types.isRegExp(only) ? name.search(only) >= 0 : only.includes(name);
}

/** Passes when the calls in `trace.toolCalls` are those that the row expects. A repeated call counts each time. */
export function toolCallsMatch<Data extends RowInput = RowInput>(
  options: ToolCallsMatchOptions<Data> = {},
): Scorer<unknown, Data, unknown> {
  const checked = parseOptions('toolCallsMatch', optionsSchema, options);
  const { mode, arguments: argumentRule, only, expected: pick, ...common } = checked;
  const rules = { mode, arguments: argumentRule };
  const counted = (calls: unknown, side: 'expected' | 'recorded'): Call[] =>
    writtenCalls(calls)
      .filter(({ name }) => isCounted(name, only))
      .map((call) => (argumentRule === 'ignore' ? { name: call.name, arguments: {} } : withArguments(call, side)));

  return builtIn(common, {
    name: 'tool-calls-match',
    // Scores that ignore the arguments have not changed.
    revision: argumentRule === 'ignore' ? 1 : 2,
    needsExpectedOutput: pick === undefined,
    // A function's text changes with the compiler, so it is left out.
    rules: { ...rules, only: typeof only === 'function' ? 'function' : only?.toString() },
    async score(_output, args) {
      const expected = pick ? await pick(args as never) : args.expectedOutput;
      if (isBlank(expected)) return NO_EXPECTED;
      const reason = findMismatch(counted(expected, 'expected'), counted(args.trace.toolCalls, 'recorded'), rules);
      return reason === undefined || { score: 0, reason };
    },
  });
}
