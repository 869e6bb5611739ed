import type { Json } from '../../text/json';
import { readDocuments } from './documents';
import type { Convention } from './reading';
import { dollarsOf, usageIn, usageOfReply } from './usage';
import { decoded, nameOf, objectOf, parsed } from './values';
import { readModelValues, readWrapperValues } from './wrapper-values';

/** MLflow's tracing. Its SDKs write every attribute as JSON, a plain name included, and some exporters undo that. */
export const mlflow: Convention = ({ attributes }) => {
  const { 'mlflow.spanType': type, 'mlflow.spanInputs': inputs, 'mlflow.spanOutputs': outputs } = attributes;
  if ((type ?? inputs ?? outputs) === undefined) return {};
  const isJson = typeof type === 'string' && type.startsWith('"');
  // There, what does not parse was cut short.
  const whole = (value: Json | undefined) => (isJson && (parsed(value) ?? null) === null ? undefined : value);
  const [input, output] = [whole(inputs), whole(outputs)];
  const usage = attributes['mlflow.chat.tokenUsage'];
  const cost = dollarsOf(objectOf(parsed(attributes['mlflow.llm.cost'])).total_cost);

  switch (nameOf(decoded(type))?.toUpperCase()) {
    case 'LLM':
    case 'CHAT_MODEL': {
      const [request, reply] = [objectOf(parsed(input)), objectOf(parsed(output))];
      const ofReply = usageOfReply(reply);
      return {
        kind: 'model',
        ...readModelValues(input, output),
        model: nameOf(reply.model) ?? nameOf(decoded(attributes['mlflow.llm.model'])) ?? nameOf(request.model),
        // MLflow's own counts may lack the cached tokens.
        ...(ofReply.inputTokens === undefined ? usageIn(parsed(usage)) : ofReply),
        cost,
      };
    }
    case 'TOOL':
      return { kind: 'tool', tool: { arguments: decoded(input), result: isJson ? parsed(output) : decoded(output) } };
    case 'RETRIEVER':
      return { kind: 'auxiliary', documents: readDocuments(output) };
    case 'EMBEDDING':
    case 'RERANKER':
    case 'PARSER':
    case 'MEMORY':
    case 'GUARDRAIL':
    case 'EVALUATOR':
      return { kind: 'auxiliary' };
    default:
      return { kind: 'wrapper', ...readWrapperValues(input, output), ...usageIn(parsed(usage)), cost };
  }
};
