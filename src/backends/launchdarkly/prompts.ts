import { renderTemplate } from '../../datasets/template';
import type { ChatMessage } from '../../models/model';
import type { PromptMessage } from '../../models/prompt';
import type { BuiltInArgs } from '../../scorers/built-in';
import { Images } from '../../scorers/judge-images';
import { fence, FENCE_RULE } from '../../scorers/judge-prompt';
import { asText, type JsonObject } from '../../text/json';
import { JUDGE_MARK } from '../../traces/trace';

/** It does not say which end is best, because the hosted prompt sets the scale. */
const REPLY_FORMAT =
  'Reply with one JSON object and nothing else: {"reasoning": "<a few sentences>", "score": <a number from 0 to 1>}';
const PLACES_OUTPUT = /\{\{(response_to_evaluate|message_history)\}\}/;

/** The variable `snippet`. Snippets are filled in first, so that a prompt still renders in one pass. */
export function snippetVariable(snippets: Record<string, string>, values: JsonObject): JsonObject {
  const filled = Object.entries(snippets).map(([name, text]) => [name, renderTemplate(text, values, 'plain')] as const);
  return filled.length === 0 ? {} : { snippet: Object.fromEntries(filled) };
}

export interface JudgePrompt {
  messages: PromptMessage[];
  snippets: Record<string, string>;
  groundTruthContext?: string;
}

/** Renders a hosted judge's prompt. What the task wrote comes in fences, as it does for a local judge. */
export function hostedJudgeMessages(prompt: JudgePrompt, output: unknown, args: BuiltInArgs): ChatMessage[] {
  const { messages, snippets, groundTruthContext = '{{expected_output}}' } = prompt;
  const { toolCalls } = args.trace;
  const images = new Images();
  const input = asText(images.takeFrom(args.input));
  const ofRow = { ...args.variables, input, expected_output: asText(images.takeFrom(args.expectedOutput ?? '')) };
  const groundTruth = renderTemplate(groundTruthContext, ofRow, 'plain');
  const response = fence('output', images.takeFrom(output));
  const history = [
    fence('input', input),
    ...(toolCalls.length > 0 ? [fence('tool-calls', images.takeFrom(toolCalls))] : []),
    response,
  ];
  const values = {
    ...ofRow,
    response_to_evaluate: response,
    ground_truth_context: groundTruth && fence('ground-truth', groundTruth),
    formatting_instructions: REPLY_FORMAT,
    message_history: [...history, REPLY_FORMAT].join('\n\n'),
  };
  const withSnippets = { ...values, ...snippetVariable(snippets, values) };
  const rendered = messages.map(({ role, content }) => ({
    role,
    content: renderTemplate(content, withSnippets, 'plain'),
  }));

  const contentsOf = (system: boolean) => rendered.filter(({ role }) => (role === 'system') === system);
  const instructions = [JUDGE_MARK, ...contentsOf(true).map(({ content }) => content), FENCE_RULE, REPLY_FORMAT];
  const turns = contentsOf(false);
  // A judge of bare instructions would otherwise never see the output, and some services need a user's turn.
  const seesOutput = messages.some(({ content }) => PLACES_OUTPUT.test(content));
  if (!seesOutput || !turns.some(({ role }) => role === 'user')) {
    turns.push({ role: 'user', content: seesOutput ? REPLY_FORMAT : values.message_history });
  }
  const lastAsked = turns.findLast(({ role }) => role === 'user');
  const withImages = turns.map((turn) =>
    turn === lastAsked ? { ...turn, content: images.after(turn.content) } : turn,
  );
  return [{ role: 'system', content: instructions.join('\n\n') }, ...withImages];
}
