import { z } from 'zod';
import { invalidDefinition, messageOf, UpstreamError } from '../common/errors';
import { isRecord, type JsonObject } from '../common/json';
import { excerpt } from '../common/http-error';
import { parseFencedJson } from './reply-text';

export const isZodSchema = (value: unknown): value is z.ZodType => isRecord(value) && '_zod' in value;
export const aZodSchema = z.custom<z.ZodType>(isZodSchema, 'must be a schema of zod 4');

type SchemaNode = z.core.JSONSchema.BaseSchema;

/** The JSON Schema of what the model must write, which is the input of the zod schema. */
export function toJsonSchema(format: z.ZodType, place: string, adapt?: (node: SchemaNode) => void): JsonObject {
  try {
    const { $schema, ...schema } = z.toJSONSchema(format, {
      io: 'input',
      override({ jsonSchema }) {
        // zod would drop other keys anyway, and strict decoding requires that they be ruled out.
        if (jsonSchema.type === 'object') jsonSchema.additionalProperties ??= false;
        adapt?.(jsonSchema);
      },
    });
    return schema as JsonObject;
  } catch (error) {
    throw invalidDefinition(`${place}: ${messageOf(error)}`);
  }
}

const STRICT_FORMATS = ['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid'];
const LOOKAROUND = /\(\?<?[=!]/;

/** Removes the rules for strings that OpenAI's strict mode answers 400 to. The reply is still checked against them. */
export function dropRefusedRules(node: SchemaNode): void {
  if (LOOKAROUND.test(node.pattern ?? '')) delete node.pattern;
  delete node.contentEncoding;
  delete node.contentMediaType;
  if (node.format === undefined || STRICT_FORMATS.includes(node.format)) return;
  // With no pattern left to say what is wanted, the model is told in words.
  if (node.pattern === undefined && node.allOf === undefined) {
    node.description = [node.description, `Format: ${node.format}.`].filter(Boolean).join('\n');
  }
  delete node.format;
}

/** Whether OpenAI's strict mode takes the schema. It answers 400 to one with an optional or open property. */
export function isStrict(root: JsonObject): boolean {
  const valuesOf = (value: unknown): unknown[] => (typeof value === 'object' && value ? Object.values(value) : []);
  const fits = (schema: unknown): boolean => {
    if (!isRecord(schema) || ['oneOf', 'allOf', 'not', 'prefixItems'].some((word) => word in schema)) return false;
    if (!['type', 'anyOf', '$ref'].some((word) => word in schema)) return false;
    const properties = valuesOf(schema.properties);
    const isClosed = schema.additionalProperties === false && valuesOf(schema.required).length === properties.length;
    if (schema.type === 'object' && !isClosed) return false;
    const items = 'items' in schema ? [schema.items] : [];
    return [...properties, ...items, ...valuesOf(schema.anyOf), ...valuesOf(schema.$defs)].every(fits);
  };
  return root.type === 'object' && fits(root);
}

/** The first few ways in which a value misses its schema, on one line. */
export function listIssues({ issues }: z.core.$ZodError): string {
  const listed = issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message).slice(0, 200));
  return `${listed.join('; ')}${issues.length > 3 ? `; and ${issues.length - 3} more` : ''}`;
}

export async function parseOutput(format: z.ZodType, text: string): Promise<unknown> {
  const invalid = (problem: string) =>
    new UpstreamError(`The reply ${problem}. It was: ${excerpt(text)}`, { code: 'invalid_output' });
  const value = parseFencedJson(text);
  if (value === undefined) throw invalid('is not the JSON that outputFormat asks for');
  const result = await z.safeParseAsync(format, value);
  if (!result.success) throw invalid(`does not match outputFormat (${listIssues(result.error)})`);
  return result.data;
}
