import { inspect } from 'node:util';
import ms from 'ms';
import { z } from 'zod';
import { invalidDefinition } from './errors';

/** Milliseconds, or text such as `'500ms'`, `'5m'` or `'1 day'`. */
export type Duration = number | string;

/** A {@link Duration}, read as milliseconds. */
export const duration = z.unknown().transform((value, context) => {
  const millis = typeof value === 'string' && value !== '' ? ms(value as ms.StringValue) : value;
  if (typeof millis === 'number' && Number.isFinite(millis) && millis >= 0) return millis;
  context.addIssue({ code: 'custom', message: `must be a duration such as '30s' or '5m'`, input: value });
  return z.NEVER;
});

/** Checks options on construction. The error gives the owner, the option, the rule and the value received. */
export function parseOptions<Schema extends z.ZodType>(
  owner: string,
  schema: Schema,
  options: unknown,
): z.output<Schema> {
  const result = schema.safeParse(options, { reportInput: true });
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message, input }) => {
    const option = z.core.toDotPath(path);
    const showable =
      ['string', 'number', 'boolean'].includes(typeof input) &&
      !/apikey|sdkkey|token$|secret|header|url|endpoint|^publish/i.test(option);
    return `${option === '' ? '' : `${option}: `}${message}${showable ? ` (got ${inspect(input, { maxStringLength: 60 })})` : ''}`;
  });
  throw invalidDefinition(`${owner}: ${problems.join('; ')}`);
}

export const aFunction = z.custom<(...args: never[]) => unknown>(
  (value) => typeof value === 'function',
  'must be a function',
);
