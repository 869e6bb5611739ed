import { asText, isRecord, MAX_VALUE_BYTES, type Json, type JsonObject } from '../common/json';
import type { Row } from './row';

const PLACEHOLDER = /\{\{([\w.]+)\}\}/g;

/**
 * Fills `{{name}}` and `{{name.key.0}}` in one pass, so a placeholder inside a value stays as it is.
 * A missing or null value leaves its placeholder, and an object or array is written as JSON.
 */
export function renderTemplate(text: string, variables: JsonObject): string {
  return text.replace(PLACEHOLDER, (placeholder, path: string) => lookUp(variables, path) ?? placeholder);
}

/** The placeholders that {@link renderTemplate} would leave. */
export function unfilledIn(text: string, variables: JsonObject): string[] {
  return [...text.matchAll(PLACEHOLDER)].flatMap(([placeholder, path = '']) =>
    lookUp(variables, path) === undefined ? placeholder : [],
  );
}

/** Renders every string in `input` and `expectedOutput` from the row's own variables. */
export function renderRow(row: Row): Row {
  const { variables } = row;
  return variables === undefined ? row : mapTemplates(row, (text) => renderTemplate(text, variables));
}

/** Like {@link renderRow}, but gives up once the inserted text alone is past the size limit of a row. */
export function renderRowWithinLimit(row: Row): Row | undefined {
  const { variables } = row;
  if (variables === undefined) return row;
  let inserted = 0;
  const fill = (placeholder: string, path: string): string => {
    if (inserted > MAX_VALUE_BYTES) return placeholder;
    const value = lookUp(variables, path);
    inserted += value?.length ?? 0;
    return value ?? placeholder;
  };
  const rendered = mapTemplates(row, (text) => text.replace(PLACEHOLDER, fill));
  return inserted > MAX_VALUE_BYTES ? undefined : rendered;
}

function lookUp(variables: JsonObject, path: string): string | undefined {
  let value: unknown = variables;
  for (const key of path.split('.')) {
    // Own and enumerable, which rules out `constructor` and an array's `length`.
    if (typeof value !== 'object' || value === null || !Object.prototype.propertyIsEnumerable.call(value, key)) {
      return undefined;
    }
    value = (value as Record<string, unknown>)[key];
  }
  return value === null || value === undefined ? undefined : asText(value);
}

function mapTemplates(row: Row, render: (text: string) => string): Row {
  const visit = (value: Json): Json => {
    if (typeof value === 'string') return render(value);
    if (Array.isArray(value)) return value.map(visit);
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, visit(child)]));
  };
  const rendered = { ...row, input: visit(row.input) };
  if (row.expectedOutput !== undefined) rendered.expectedOutput = visit(row.expectedOutput);
  return rendered;
}
