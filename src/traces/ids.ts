const HEX = /^[0-9a-f]+$/i;
const BASE64 = /^[\w+/-]+={0,2}$/;

/**
 * An id as lower-case hex of full length, from hex (Tempo and Jaeger drop leading zeros) or base64.
 * Gives `undefined` for anything else, and for the all-zero id, which means "none".
 */
function readId(value: unknown, bytes: number): string | undefined {
  let hex: string | undefined;
  if (typeof value !== 'string') return undefined;
  if (value.length <= bytes * 2 && HEX.test(value)) hex = value.toLowerCase().padStart(bytes * 2, '0');
  else if (BASE64.test(value)) hex = Buffer.from(value, 'base64').toString('hex');
  return hex?.length === bytes * 2 && /[^0]/.test(hex) ? hex : undefined;
}

export const readTraceId = (value: unknown): string | undefined => readId(value, 16);
export const readSpanId = (value: unknown): string | undefined => readId(value, 8);

/** The form in which ids are compared. A source of one's own may have ids of any other kind, which stay as they are. */
export const canonicalTraceId = (id: string): string => readTraceId(id) ?? id;
