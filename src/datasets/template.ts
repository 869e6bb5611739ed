import { asText, isRecord, MAX_VALUE_BYTES, type Json, type JsonObject } from '../text/json';
import type { Row } from './row';

/**
 * `own` are this package's rules. `plain` are LaunchDarkly's, which releases before 0.3 had too: a name is ASCII with no
 * spaces around it, nothing escapes, and a placeholder needs no value.
 */
export type TemplateRules = 'own' | 'plain';

/** A backend with other rules sets them on a task's context. */
export const TEMPLATE_RULES = Symbol.for('temporal-evals.template-rules');

const BRACES: Record<TemplateRules, RegExp> = {
  own: /(\\{0,2})\{\{([^{}]{1,256})\}\}/g,
  plain: /()\{\{([\w.]+)\}\}/g,
};
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u;
const ESCAPE = '\\';

/** As in Handlebars, one backslash makes the braces literal, and two are a backslash before a placeholder. */
function fill(found: string, backslashes: string, value: string | undefined): string {
  if (backslashes === ESCAPE) return found.slice(1);
  return value === undefined ? found : backslashes.slice(1) + value;
}

/**
 * Fills `{{name}}` and `{{name.key.0}}` in one pass, so a placeholder inside a value stays as it is.
 * A missing or null value leaves its placeholder, and an object or array is written as JSON.
 */
export function renderTemplate(text: string, variables: JsonObject, rules: TemplateRules = 'own'): string {
  return text.replace(BRACES[rules], (found, backslashes: string, name: string) =>
    fill(found, backslashes, lookUp(variables, name)),
  );
}

/** The names in a text's placeholders. Other text in braces, such as JSON, is no placeholder. */
export function placeholdersIn(text: string, rules: TemplateRules = 'own'): string[] {
  return [...text.matchAll(BRACES[rules])].flatMap(([, backslashes, name = '']) =>
    backslashes !== ESCAPE && NAME.test(name.trim()) ? name.trim() : [],
  );
}

/** Whether the two sets of rules may render this text differently. */
export const dependsOnRules = (text: string): boolean =>
  [...text.matchAll(BRACES.own)].some(
    ([, backslashes, name = '']) => backslashes !== '' || (/[^\w.]/.test(name) && NAME.test(name.replaceAll(' ', ''))),
  );

export const howToEscape = (name: string): string =>
  `put a backslash before the braces to send them as they are: '\\\\{{${name}}}' in a string`;

/** @param where Completes "…in", as in `the prompt`. */
export function findUnfilled(names: string[], variables: JsonObject, where: string): string | undefined {
  const name = names.find((name) => lookUp(variables, name) === undefined);
  if (name === undefined) return undefined;
  return `{{${name}}} in ${where} has no value. Give the row that variable, or ${howToEscape(name)}`;
}

/** A stored row as its task gets it. A rescored run took its rows already rendered. */
export function renderedRow(row: Row, run: { rescore?: unknown; templateRules?: TemplateRules }): Row {
  return run.rescore === undefined ? renderRow(row, run.templateRules ?? 'plain') : row;
}

/** A row's text is data, so braces that name none of its variables stay exactly as they are. */
function renderRow(row: Row, rules: TemplateRules, valueOf = lookUp): Row {
  const { variables } = row;
  if (variables === undefined) return row;
  return mapTemplates(row, (text) =>
    text.replace(BRACES[rules], (found, backslashes: string, name: string) => {
      const value = valueOf(variables, name);
      return value === undefined ? found : fill(found, backslashes, value);
    }),
  );
}

/** Renders a row, but gives up once the inserted text alone is past the size limit of a row. */
export function renderRowWithinLimit(row: Row): Row | undefined {
  let inserted = 0;
  const rendered = renderRow(row, 'own', (variables, name) => {
    const value = inserted > MAX_VALUE_BYTES ? undefined : lookUp(variables, name);
    inserted += value?.length ?? 0;
    return value;
  });
  return inserted > MAX_VALUE_BYTES ? undefined : rendered;
}

function lookUp(variables: JsonObject, path: string): string | undefined {
  let value: unknown = variables;
  for (const key of path.trim().split('.')) {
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
