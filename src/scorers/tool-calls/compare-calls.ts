import canonicalize from 'canonicalize';
import { z } from 'zod';
import { listed, quote } from '../built-in';
import { withTimeLimit } from '../time-limit';
import { type Call, firstDifference } from './calls';
import { pairByFit, pairByKey, type Unpaired } from './pairing';

export const callRules = {
  mode: z.enum(['exact', 'inOrder', 'unordered', 'superset', 'subset']).default('exact'),
  arguments: z.enum(['exact', 'subset', 'ignore']).default('exact'),
};
export type CallRules = z.output<z.ZodObject<typeof callRules>>;

/** Says how the actual calls break the rules, or gives `undefined` when they keep them. */
export function findMismatch(expected: Call[], actual: Call[], rules: CallRules): string | undefined {
  const { mode } = rules;
  const unpaired = pair(expected, actual, rules);
  const missing = mode === 'subset' ? [] : unpaired.missing;
  const extra = mode === 'superset' || mode === 'inOrder' ? [] : unpaired.extra;
  if (missing.length + extra.length === 0) return findDisorder(expected, actual, rules);

  const show = (call: Call): string => describe(call, rules);
  return [
    missing.length > 0 && `Missing: ${listed(missing.map(show))}.`,
    extra.length > 0 && `Extra: ${listed(extra.map(show))}.`,
    nearMiss(unpaired, rules),
  ]
    .filter(Boolean)
    .join(' ');
}

const differenceOf = (expected: Call, actual: Call, rules: CallRules) =>
  rules.arguments === 'ignore'
    ? undefined
    : firstDifference(expected.arguments, actual.arguments, rules.arguments === 'subset');

const fits = (expected: Call, actual: Call | undefined, rules: CallRules): boolean =>
  expected.name === actual?.name && differenceOf(expected, actual, rules) === undefined;

function pair(expected: Call[], actual: Call[], rules: CallRules): Unpaired<Call> {
  if (rules.arguments === 'ignore') return pairByKey(expected, actual, ({ name }) => name);
  if (rules.arguments === 'exact') return pairByKey(expected, actual, (call) => canonicalize(call) ?? '');
  return withTimeLimit(`Pairing ${expected.length} expected with ${actual.length} actual tool calls`, () =>
    pairByFit(expected, actual, (wanted, made) => fits(wanted, made, rules)),
  );
}

/** For calls that are all there. Taking the earliest fit for each finds the order if there is one. */
function findDisorder(expected: Call[], actual: Call[], rules: CallRules): string | undefined {
  if (rules.mode !== 'exact' && rules.mode !== 'inOrder') return undefined;
  let found = 0;
  for (const call of actual) {
    const next = expected[found];
    if (next !== undefined && fits(next, call, rules)) found++;
  }
  const [previous, next] = [expected[found - 1], expected[found]];
  if (previous === undefined || next === undefined) return undefined;
  return `Out of order: ${describe(next, rules)} should come after ${describe(previous, rules)}.`;
}

/** Long arguments are cut short in a reason, so it points at where a call of the right tool went wrong. */
function nearMiss({ missing, extra }: Unpaired<Call>, rules: CallRules): string | undefined {
  const extraByName = new Map(extra.map((call) => [call.name, call]));
  const wanted = missing.find(({ name }) => extraByName.has(name));
  const made = wanted && extraByName.get(wanted.name);
  const difference = made && differenceOf(wanted, made, rules);
  if (made === undefined || difference === undefined) return undefined;
  const place = z.core.toDotPath(['arguments', ...difference.path]).slice(0, 200);
  const value = (given: unknown): string => (given === undefined ? 'nothing' : quote(given));
  return `${nameOf(made)} has ${value(difference.actual)} for ${place}, where ${value(difference.expected)} is expected.`;
}

const nameOf = ({ name }: Call): string => name.slice(0, 80);

const describe = (call: Call, rules: CallRules): string =>
  rules.arguments === 'ignore' ? nameOf(call) : `${nameOf(call)}(${quote(call.arguments)})`;
