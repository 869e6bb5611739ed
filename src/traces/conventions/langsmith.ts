import { readDocuments } from './documents';
import type { Convention } from './reading';
import { decoded, nameOf, unwrapped } from './values';
import { readWrapperValues } from './wrapper-values';

/**
 * LangSmith's runs, which all keep their inputs and outputs in `gen_ai.prompt` and `gen_ai.completion`. Their GenAI
 * operation misleads: a prompt template is a `chat`. The values of a model call are read as a plain prompt.
 */
export const langSmith: Convention = ({ attributes }) => {
  const { 'gen_ai.prompt': input, 'gen_ai.completion': output } = attributes;
  switch (nameOf(attributes['langsmith.span.kind'])?.toLowerCase()) {
    case undefined:
      return {};
    case 'llm':
      return { kind: 'model' };
    case 'tool': {
      const [args, result] = [unwrapped(decoded(input), 'input'), unwrapped(decoded(output), 'output', 'outputs')];
      return { kind: 'tool', tool: { arguments: decoded(args), result: decoded(result) } };
    }
    case 'retriever':
      return { kind: 'auxiliary', documents: readDocuments(output) };
    case 'embedding':
    case 'prompt':
      return { kind: 'auxiliary' };
    default:
      return { kind: 'wrapper', ...readWrapperValues(input, output) };
  }
};
