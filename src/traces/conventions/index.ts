import type { Span } from '../source';
import { asMessage } from './foreign-messages';
import { genAi } from './genai';
import { genAiEvents } from './genai-events';
import { googleAdk } from './google-adk';
import { langfuse } from './langfuse';
import { langSmith } from './langsmith';
import { logfire, logfireUsage } from './logfire';
import { mlflow } from './mlflow';
import { openInference } from './openinference';
import { openLlmetry } from './openllmetry';
import { plainPrompt } from './plain-prompt';
import type { Call, Reading } from './reading';
import { springAi } from './spring-ai';
import { wholeCounts } from './usage';
import { unwrapped } from './values';
import { vercelAi } from './vercel-ai';

// One span often follows several conventions. For each field, the first that has it wins.
const CONVENTIONS = [
  vercelAi,
  openInference,
  langSmith,
  logfireUsage,
  genAi,
  genAiEvents,
  openLlmetry,
  googleAdk,
  langfuse,
  mlflow,
  logfire,
  springAi,
  plainPrompt,
];

/** The attributes that show one of these conventions to be in use, whether or not it records any text. */
export const CONVENTION_ATTRIBUTE =
  /^(gen_ai|llm|ai|openinference|traceloop|gcp\.vertex\.agent|langfuse|langsmith|mlflow|spring\.ai)\./;

/** The attributes that hold messages, documents, tool data, vectors or request headers. */
export const CONTENT_ATTRIBUTE = new RegExp(
  `^(${[
    'gen_ai.(input.messages|output.messages|system_instructions|prompt.\\d+|completion|retrieval.documents)',
    'gen_ai.prompt$|langfuse.(observation|trace).(input|output)|langsmith.request.headers',
    'mlflow.(spanInputs|spanOutputs|chat.messages|chat.tools)',
    '(request_data|response_data|events|all_messages_events)$',
    'spring.ai.tool.call.(arguments|result)',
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
  const { kind, documents, ofTrace } = reading;
  if (kind === 'auxiliary') return { kind, documents, ofTrace };
  if (kind === 'tool') {
    const tool = firstDefined(readings.map((each) => each.tool ?? {}));
    return { kind, tool: { ...unwrapResult(tool), name: tool.name ?? span.name }, documents, ofTrace };
  }
  // Spans made by hand often have the messages or the tokens, and do not name the operation. A model's name or input
  // tokens alone are not enough: a span that ranks or classifies has those too.
  const isModelCall = (reading.input ?? reading.output) !== undefined || Boolean(reading.outputTokens);
  return { ...reading, ...wholeCounts(reading), tool: undefined, kind: kind ?? (isModelCall ? 'model' : undefined) };
}

/** A LangChain tool gives back a message, which holds the result and the call's id. */
function unwrapResult(tool: Call): Call {
  const [inner] = asMessage(unwrapped(tool.result, 'output'))?.results ?? [];
  return inner === undefined ? tool : { ...tool, id: tool.id ?? inner.id, result: inner.result };
}

/** Merges objects field by field. */
function firstDefined<T extends object>(objects: T[]): Partial<T> {
  const merged: Partial<T> = {};
  for (const object of objects) {
    for (const key in object) if (merged[key] === undefined) merged[key] = object[key];
  }
  return merged;
}
