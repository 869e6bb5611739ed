const LONG_INTEGER = /(?<![\d."])\d{16}/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/**
 * Parses JSON, or gives `undefined` if it is invalid; the parser's own message would quote row data.
 * An integer past 2^53 becomes a string of its digits, since a number would change them.
 */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return LONG_INTEGER.test(text) ? JSON.parse(quoteUnsafeIntegers(text)) : value;
  } catch {
    return undefined;
  }
}

function quoteUnsafeIntegers(json: string): string {
  let inString = false;
  return json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    return !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  });
}
