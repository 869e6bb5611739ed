import type { Convention } from './reading';
import { decoded, nameOf } from './values';

/** Spring AI's tool spans. Its model calls have a plain prompt. */
export const springAi: Convention = ({ attributes }) => {
  const name = nameOf(attributes['spring.ai.tool.definition.name']);
  if (name === undefined) return {};
  const { 'spring.ai.tool.call.arguments': args, 'spring.ai.tool.call.result': result } = attributes;
  return { kind: 'tool', tool: { name, arguments: decoded(args), result: decoded(result) } };
};
