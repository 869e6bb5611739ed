import { hashJson } from '../common/json';
import { scoreSlot, TASK_SLOT } from '../runs/result';
import type { Definition } from './definition';

/** The version of the code behind a task's or a scorer's slot: the user's own `version`, or else the function's text. */
export function codeVersionOf(definition: Definition, slot: string): string {
  if (definition.version !== undefined) return definition.version;
  if (slot !== TASK_SLOT || definition.kind !== 'evaluation')
    return hashJson(definition.scorers.find((scorer) => scoreSlot(scorer) === slot)?.source);
  const tools = Object.values(definition.tools).map((tool): unknown => Reflect.get(tool, 'execute'));
  return hashJson([definition.task, ...tools].map(String));
}
