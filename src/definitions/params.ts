import { invalidInput } from '../errors/errors';
import { describeIssues } from '../steps/inputs';
import { copyJson, findJsonProblem, isRecord, type JsonObject, parseJson } from '../text/json';
import type { Evaluation } from './evaluation';

/**
 * Checks a run's params against the evaluation's schema. The command line can only give text, so text that the
 * schema refuses is tried as JSON: `n=5` serves `z.number()`, and `id=007` stays text for `z.string()`.
 */
export function checkParams({ key, params: schema }: Evaluation, given: Record<string, unknown>): JsonObject {
  const refuse = (problem: string): Error => invalidInput(`The params of "${key}" are wrong: ${problem}`);
  let params: unknown = given;

  if (schema !== undefined) {
    let result = schema.safeParse(given);
    if (!result.success) {
      const refused = new Set(result.error.issues.map(({ path }) => path[0]));
      const reread = Object.entries(given).map(([name, value]) => [name, refused.has(name) ? asJson(value) : value]);
      result = schema.safeParse(Object.fromEntries(reread));
    }
    const known = namesIn(schema);
    const kept = isRecord(result.data) ? Object.keys(result.data) : [];
    // zod drops unknown keys in silence, which would run a mistyped param with its default.
    const unknown = known && Object.keys(given).find((name) => !known.includes(name) && !kept.includes(name));
    if (unknown !== undefined) throw refuse(`there is no "${unknown}". It takes: ${known?.join(', ') || 'none'}`);
    if (!result.success) throw refuse(describeIssues(result.error));
    params = result.data;
  }

  const problem = isRecord(params) ? findJsonProblem(params, 'params') : 'the schema must give an object';
  if (problem !== undefined) throw refuse(problem);
  return copyJson(params) as JsonObject;
}

/**
 * Checks one set of params for several evaluations before any of them runs, and gives each its share: all but
 * those that only the others take.
 */
export function shareParams(evaluations: Evaluation[], given: Record<string, unknown>): Record<string, unknown>[] {
  const takes = ({ params }: Evaluation, name: string): boolean => namesIn(params)?.includes(name) ?? true;
  return evaluations.map((evaluation) => {
    const isOwn = (name: string): boolean =>
      takes(evaluation, name) || !evaluations.some((other) => takes(other, name));
    const share = Object.fromEntries(Object.entries(given).filter(([name]) => isOwn(name)));
    checkParams(evaluation, share);
    return share;
  });
}

function namesIn(schema: Evaluation['params']): string[] | undefined {
  return schema !== undefined && 'shape' in schema && isRecord(schema.shape) ? Object.keys(schema.shape) : undefined;
}

function asJson(value: unknown): unknown {
  const parsed = typeof value === 'string' ? parseJson(value) : undefined;
  return parsed === undefined ? value : parsed;
}
