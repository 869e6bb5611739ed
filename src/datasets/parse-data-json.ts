import { parseJson } from '../text/json';

const LONG_INTEGER = /(?<![\d."])\d{16}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|NaN|Infinity|-?\d[\d.eE+-]*/g;

/** What Python's `json` writes beyond JSON. Infinity stays infinite, so that it can be refused by name where it matters. */
const PYTHON_NUMBERS = new Map([
  ['NaN', 'null'],
  ['Infinity', '1e999'],
]);

/**
 * {@link parseJson} for the JSON in people's files. An integer past 2^53 becomes a string of its digits, since a number
 * would change them, and `NaN` becomes null.
 */
export function parseDataJson(text: string): unknown {
  const needsRewrite = LONG_INTEGER.test(text) || text.includes('NaN') || text.includes('Infinity');
  return parseJson(needsRewrite ? rewriteNumbers(text) : text);
}

export const isUnsafeInteger = (token: string): boolean =>
  /^-?[1-9]\d*$/.test(token) && !Number.isSafeInteger(Number(token));

function rewriteNumbers(json: string): string {
  let inString = false;
  return json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    if (inString) return token;
    return PYTHON_NUMBERS.get(token) ?? (isUnsafeInteger(token) ? `"${token}"` : token);
  });
}
