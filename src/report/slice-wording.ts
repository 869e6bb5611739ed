import { asText, type Json } from '../common/json';

/** A slice's value. An empty text would leave its line with no name. */
export const sliceName = (value: Json): string => (value === null ? '(none)' : asText(value).trim() || '(empty)');

export const SLICES_NOTE = 'Slices describe, and never gate: among many, a few stand out by chance alone.';
