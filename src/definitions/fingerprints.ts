import { type Options, parse } from 'acorn';
import { FILES_PART, fingerprint, RESCORE_FILES_PART, scorerPart } from '../runs/provenance';
import { hashJson, isRecord, type JsonObject } from '../text/json';
import type { Definition } from './definition';
import type { Evaluation } from './evaluation';

const hashOf = (value: unknown): string => hashJson(value).slice(0, 16);

/** Hashes of the functions that the user gave to scorers, and not of what those call. A `version` takes their place. */
export function scorerFingerprints({ scorers }: Definition): Record<string, string> {
  return Object.fromEntries(
    scorers.flatMap(({ name, source, setsVersion }) =>
      source === undefined || setsVersion ? [] : [[scorerPart(name), fingerprintOf((codeOf) => codeOf(source))]],
    ),
  );
}

/** Hashes of what scores a rescore's rows. */
export const rescoreFingerprints = (definition: Evaluation): Record<string, string> => ({
  ...scorerFingerprints(definition),
  ...(definition.filesHash !== undefined && { [RESCORE_FILES_PART]: definition.filesHash }),
});

/** Hashes of what makes an evaluation's outputs and is not in its configuration. */
export function taskFingerprints({ task, tools, filesHash }: Evaluation, params: JsonObject): Record<string, string> {
  const describeTools = (codeOf: CodeOf): unknown =>
    Object.fromEntries(
      Object.entries(tools).map(([name, tool]) => [
        name,
        [tool.description, tool.schema, codeOf(String(Reflect.get(tool, 'execute')))],
      ]),
    );
  const { maxTurns } = task as { maxTurns?: (params: JsonObject) => number };
  return {
    tools: fingerprintOf(describeTools),
    ...(maxTurns === undefined
      ? { task: fingerprintOf((codeOf) => codeOf(String(task))) }
      : { maxTurns: hashOf(maxTurns(params)) }),
    ...(filesHash !== undefined && { [FILES_PART]: filesHash }),
  };
}

type CodeOf = (source: string) => string;

const fingerprintOf = (describe: (codeOf: CodeOf) => unknown): string =>
  fingerprint({ text: hashOf(describe((source) => source.replace(/\s+/g, ''))), syntax: hashOf(describe(syntaxOf)) });

/** The function is parsed away from its module and its class. */
const OUT_OF_CONTEXT: Options = {
  ecmaVersion: 'latest',
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
};
const LAYOUT = new Set(['start', 'end', 'raw', 'shorthand']);

/** A function's syntax tree, without what a formatter may change: spaces, comments, quotes, commas and brackets. */
function syntaxOf(source: string): string {
  // A method's text is valid only inside an object.
  for (const program of [`(${source})`, `({${source}})`]) {
    try {
      return JSON.stringify(parse(program, OUT_OF_CONTEXT), withoutLayout);
    } catch {
      continue;
    }
  }
  // A bound or native function shows no code.
  return source;
}

function withoutLayout(key: string, node: unknown): unknown {
  if (LAYOUT.has(key)) return undefined;
  if (typeof node === 'bigint') return String(node);
  if (!isRecord(node)) return node;
  if (node.type === 'BlockStatement' && Array.isArray(node.body) && node.body.length === 1)
    return withoutLayout('', node.body[0]);
  if (node.type === 'Property' && node.computed === false && isRecord(node.key))
    return { ...node, key: String(node.key.name ?? node.key.value) };
  // A tagged template can read its raw text.
  return node.type === 'TemplateElement' && isRecord(node.value) ? { text: node.value.raw } : node;
}
