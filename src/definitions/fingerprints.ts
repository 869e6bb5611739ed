import { hashJson, type JsonObject } from '../common/json';
import { scorerPart } from '../runs/provenance';
import type { Definition } from './definition';
import type { Evaluation } from './evaluation';

const hashOf = (value: unknown): string => hashJson(value).slice(0, 16);

/** Without white space, which a formatter may change. */
const codeOf = (source: unknown): string => String(source).replace(/\s+/g, '');

/** Hashes of the scorers that the user wrote. They cover each function's own text, and not what it calls. */
export function scorerFingerprints({ scorers }: Definition): Record<string, string> {
  return Object.fromEntries(
    scorers.flatMap(({ name, source }) => (source === undefined ? [] : [[scorerPart(name), hashOf(codeOf(source))]])),
  );
}

/** Hashes of what makes an evaluation's outputs and is not in its configuration. */
export function taskFingerprints({ task, tools }: Evaluation, params: JsonObject): Record<string, string> {
  const described = Object.entries(tools).map(([name, tool]) => [
    name,
    [tool.description, tool.schema, codeOf(Reflect.get(tool, 'execute'))],
  ]);
  const { maxTurns } = task as { maxTurns?: (params: JsonObject) => number };
  return {
    tools: hashOf(Object.fromEntries(described)),
    ...(maxTurns === undefined ? { task: hashOf(codeOf(task)) } : { maxTurns: hashOf(maxTurns(params)) }),
  };
}
