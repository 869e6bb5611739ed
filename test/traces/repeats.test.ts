import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { readTrace } from '../../src/traces/read-trace';
import { genAi, says, span, tokens } from './fixtures';

const ARGS = { port: 'Bergen' };
const QUESTION = says('user', 'Tide?');
const asks = (...ids) => ({
  role: 'assistant',
  parts: ids.map((id) => ({ type: 'tool_call', id, name: 'tides', arguments: ARGS })),
});
const tells = (id, response) => ({ role: 'tool', parts: [{ type: 'tool_call_response', id, response }] });
const runs = (id, result) => ({
  'gen_ai.operation.name': 'execute_tool',
  'gen_ai.tool.name': 'tides',
  'gen_ai.tool.call.arguments': ARGS,
  ...(id && { 'gen_ai.tool.call.id': id }),
  ...(result && { 'gen_ai.tool.call.result': result }),
});
const by = (scope, attributes) => ({ ...attributes, 'otel.scope.name': scope });

test('identical calls count once each, whoever records them and under whichever ids', () => {
  const ids = fc.constantFrom('call_', 'fc_', undefined);
  const recording = fc.record({
    turns: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 3 }),
    requestIds: ids,
    spanIds: ids,
    promptIds: ids,
    hasToolSpans: fc.boolean(),
    scopes: fc.constantFrom(['framework'], ['framework', 'client']),
  });
  fc.assert(
    fc.property(recording, ({ turns, requestIds, spanIds, promptIds, hasToolSpans, scopes }) => {
      const spans = [];
      const record = (attributes, from) =>
        scopes.forEach((scope, n) =>
          spans.push(span(spans.length + 1, by(scope, attributes), { from: from + n, to: from + 9 - n })),
        );
      const history = [QUESTION];
      let made = 0;
      for (const [turn, count] of turns.entries()) {
        const numbers = Array.from({ length: count }, () => ++made);
        const named = (prefix) => numbers.map((n) => prefix && prefix + n);
        record(genAi('chat', history, [asks(...named(requestIds))], tokens(10, 1)), turn * 20);
        if (hasToolSpans) for (const id of named(spanIds)) record(runs(id), turn * 20 + 10);
        history.push(asks(...named(promptIds)), ...named(promptIds).map((id) => tells(id, 'high')));
      }
      record(genAi('chat', history, 'High.', tokens(10, 1)), 100);

      const { toolCalls, usage, output } = readTrace(spans);
      expect(toolCalls).toEqual(Array(made).fill({ name: 'tides', arguments: ARGS, result: promptIds && 'high' }));
      expect(usage).toEqual({ inputTokens: 10 * (turns.length + 1), outputTokens: turns.length + 1 });
      expect(output).toBe('High.');
    }),
    { seed: 12, numRuns: 300 },
  );
});

test('two identical calls that only the prompts tell of are two, each with its result', () => {
  const prompt = (id, result) => genAi('chat', [QUESTION, asks(id), tells(id, result)]);
  const { toolCalls } = readTrace([span(1, prompt('call_1', 'high')), span(5, prompt('call_2', 'low'))]);
  expect(toolCalls.map(({ result }) => result)).toEqual(['high', 'low']);
});

test('an id that a provider uses again in each reply names another call', () => {
  const history = [QUESTION, asks('call_0'), tells('call_0', 'high'), asks('call_0'), tells('call_0', 'low')];
  const { toolCalls } = readTrace([
    span(1, genAi('chat', history.slice(0, 1), [asks('call_0')])),
    span(3, genAi('chat', history.slice(0, 3), [asks('call_0')])),
    span(5, genAi('chat', history, 'Both.')),
  ]);
  expect(toolCalls.map(({ result }) => result)).toEqual(['high', 'low']);
});

test("a graph's steps that pass one request on do not repeat it", () => {
  const reply = { type: 'ai', content: '', tool_calls: [{ id: 'call_1', name: 'tides', args: ARGS }] };
  const step = { 'openinference.span.kind': 'CHAIN', 'output.value': JSON.stringify({ messages: [reply] }) };
  const { toolCalls } = readTrace([span(1, step), span(3, step), span(5, runs(undefined, 'high'))]);
  expect(toolCalls).toEqual([{ name: 'tides', arguments: ARGS, result: 'high' }]);
});

describe('two model spans side by side', () => {
  const call = genAi('chat', 'Tide?', 'High.', tokens(10, 1));
  const openInference = { 'openinference.span.kind': 'LLM', 'llm.token_count.prompt': 10 };
  test.each([
    ['one call in two conventions', 10, openInference, 1],
    ['one call in two scopes', 10, by('client', call), 1],
    ['two calls of one instrumentation', 20, call, 1],
    ['two calls in turn', 20, by('client', call), 10],
    ['two questions', 20, by('client', genAi('chat', 'Wind?', 'High.', tokens(10, 1))), 1],
    ['two answers', 20, by('client', genAi('chat', 'Tide?', 'Low.', tokens(10, 1))), 1],
  ])('%s: %i tokens', (_what, inputTokens, other, from) => {
    const spans = [span(1, call, { from: 0, to: 10 }), span(2, other, { from, to: from + 8 })];
    expect(readTrace(spans).usage.inputTokens).toBe(inputTokens);
  });
});
