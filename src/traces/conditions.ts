import { hasValue, type JsonObject } from '../text/json';

/** By attribute, the values of which it must have one. */
export type Conditions = Record<string, string[]>;

/** Whether each condition is met somewhere in a trace. Its parts are its spans' attributes, their resources' and so on. */
export function meetsConditions(parts: JsonObject[], conditions: Conditions): boolean {
  return Object.entries(conditions).every(([name, wanted]) =>
    parts.some((attributes) => Object.hasOwn(attributes, name) && hasValue(attributes[name], wanted)),
  );
}
