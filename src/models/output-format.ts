import { z } from 'zod';
import { invalidDefinition, messageOf, UpstreamError } from '../errors/errors';
import { excerpt } from '../http/http-error';
import { asText, isRecord, type JsonObject } from '../text/json';
import type { Model } from './model';
import { parseFencedJson } from './reply-text';
import { serviceOf } from './service';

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

/** How a model is asked for an output: by a schema or, where it would refuse that, by an instruction. */
export interface Format {
  schema?: JsonObject;
  isStrict?: boolean;
  instruction?: string;
}

/** Fits a schema to what the model's service takes. The reply is still checked against all of its rules. */
export function formatFor(model: Model, outputSchema: JsonObject): Format {
  const schema = structuredClone(outputSchema);
  const nodes = nodesOf(schema);
  for (const node of nodes) {
    // `z.int()` adds these, and they tell a model nothing.
    if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
    if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  }
  const isAnthropic = serviceOf(model) === 'anthropic';
  if (!isAnthropic && !/claude/i.test(model.model)) return { schema, isStrict: isStrict(schema) };

  // Anthropic has only a strict mode. That takes optional properties, but neither open objects nor bounds.
  if (nodes.some((node) => (node.type === 'object' && node.additionalProperties !== false) || 'prefixItems' in node)) {
    const instruction = `Reply with nothing but JSON that follows this JSON Schema: ${JSON.stringify(schema)}`;
    return isAnthropic ? { instruction } : { schema };
  }
  nodes.forEach(describeBounds);
  return { schema, isStrict: true };
}

const BOUND = /^((exclusiveM|m)(in|ax)imum|multipleOf|m(in|ax)(Length|Items))$/;

function describeBounds(node: Record<string, unknown>): void {
  const bounds = Object.entries(node).filter(([word]) => BOUND.test(word));
  if (bounds.length === 0) return;
  for (const [word] of bounds) Reflect.deleteProperty(node, word);
  const inWords = bounds.map(([word, value]) => `${word}: ${asText(value)}`).join(', ');
  node.description = [node.description, inWords].filter(Boolean).map(asText).join('\n');
}

const valuesOf = (value: unknown): unknown[] => (typeof value === 'object' && value ? Object.values(value) : []);

/** A schema and all those within it. */
function nodesOf(schema: unknown): Record<string, unknown>[] {
  if (!isRecord(schema)) return [];
  const groups = ['properties', '$defs', 'anyOf', 'oneOf', 'allOf', 'prefixItems'].flatMap((word) =>
    valuesOf(schema[word]),
  );
  return [schema, ...[schema.items, schema.additionalProperties, ...groups].flatMap(nodesOf)];
}

/** Whether OpenAI's strict mode takes the schema. It answers 400 to one with an optional or open property. */
export function isStrict(root: JsonObject): boolean {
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
