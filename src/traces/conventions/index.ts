import type { Span } from '../source';
import { genAi } from './genai';
import { genAiEvents } from './genai-events';
import { googleAdk } from './google-adk';
import { openInference } from './openinference';
import { openLlmetry } from './openllmetry';
import type { Reading } from './reading';
import { vercelAi } from './vercel-ai';

// One span often follows several conventions. For each field, the first that has it wins.
const CONVENTIONS = [vercelAi, openInference, genAi, genAiEvents, openLlmetry, googleAdk];

/** The attributes that hold messages, documents, tool data, vectors or request headers. */
export const CONTENT_ATTRIBUTE = new RegExp(
  `^(${[
    'gen_ai.(input.messages|output.messages|system_instructions|prompt.\\d+|completion|retrieval.documents)',
    'gen_ai.tool.(definitions|call.arguments|call.result)',
    'llm.(input_messages|output_messages|prompts|prompt_template.variables|tools|request.functions|headers)',
    '(input|output).value|retrieval.documents|reranker.(input|output)_documents|embedding.embeddings',
    'traceloop.entity.(input|output)|pydantic_ai.all_messages',
    'ai.(prompt|response.(text|object|toolCalls)|toolCall.(args|input|result|output)|values?|embeddings?)',
    '(ai|http).request.headers?',
    'gcp.vertex.agent.(llm_request|llm_response|tool_call_args|tool_response)',
  ]
    .join('|')
    .replaceAll('.', '\\.')})(\\.|$)`,
);

export function readSpan(span: Span): Reading {
  const readings = CONVENTIONS.map((read) => read(span));
  const reading = firstDefined(readings);
  if (reading.kind === 'embedding') return { kind: 'embedding' };
  if (reading.kind === 'tool') {
    const tool = firstDefined(readings.map((each) => each.tool ?? {}));
    return { kind: 'tool', tool: { ...tool, name: tool.name ?? span.name }, documents: reading.documents };
  }
  // Spans made by hand often have the messages or the tokens, and do not name the operation.
  const isModelCall = (reading.input ?? reading.output ?? reading.model ?? reading.inputTokens) !== undefined;
  return { ...reading, tool: undefined, kind: reading.kind ?? (isModelCall ? 'model' : undefined) };
}

/** Merges objects field by field. */
export function firstDefined<T extends object>(objects: T[]): Partial<T> {
  const merged: Partial<T> = {};
  for (const object of objects) {
    for (const key in object) if (merged[key] === undefined) merged[key] = object[key];
  }
  return merged;
}
