import { z } from 'zod';
import { invalidDefinition } from '../errors/errors';
import type { JsonObject } from '../text/json';
import { isZodSchema, listIssues, toJsonSchema } from './output-format';
import type { Tool } from './task';

/** A tool as a definition takes it. */
export type ToolOption = Tool<JsonObject | z.ZodType>;

/** Gives a tool with a zod schema its JSON Schema, and an `execute` that checks the arguments first. */
export function withJsonSchema(name: string, tool: ToolOption): Tool {
  const { description, schema } = tool;
  if (!isZodSchema(schema)) return tool as Tool;
  const jsonSchema = toJsonSchema(schema, `tools.${name}: schema`);
  if (jsonSchema.type !== undefined && jsonSchema.type !== 'object') {
    throw invalidDefinition(`tools.${name}: schema: must describe an object, as z.object({}) does`);
  }
  return {
    description,
    schema: jsonSchema,
    async execute(args) {
      const checked = await z.safeParseAsync(schema, args);
      // It is returned and not thrown, so that the model hears of its mistake and may mend it.
      if (!checked.success) return { error: `The arguments do not fit the schema: ${listIssues(checked.error)}` };
      return tool.execute(checked.data as JsonObject);
    },
  };
}
