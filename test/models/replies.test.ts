import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { llm } from '../../src/models/llm';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { withoutThinking } from '../../src/models/reply-text';
import { toUsage } from '../../src/models/reply-usage';
import { joinTranscripts } from '../../src/models/transcript';
import { serve, taskContext } from './helpers';

test.each([
  'Hm.</think>Rome',
  'Let me see\n</think>\nRome',
  'Hm. </think> Rome',
  '◁think▷Hm.◁/think▷Rome',
  '</think>Rome',
])('drops the reasoning of %j', (text) => expect(withoutThinking(text)).toBe('Rome'));

test.each(['It ends with `</think>`.', 'Write </think> to end it.', '{"reason":"It has a stray</think>tag"}'])(
  'keeps %j, which only speaks of a tag',
  (text) => expect(withoutThinking(text)).toBe(text),
);

test('every token counts once, whether reasoning is told within the output or beside it', () => {
  const count = fc.integer({ min: 1, max: 12 });
  const check = (fresh, cached, answer, reasoning, isBeside) => {
    const [inputTokens, outputTokens] = [fresh + cached, answer + reasoning];
    const output = isBeside ? answer : outputTokens;
    const usage = toUsage({ input: inputTokens, output, total: inputTokens + outputTokens, cached, reasoning });
    expect(usage).toEqual({ inputTokens, outputTokens, cachedInputTokens: cached, reasoningTokens: reasoning });
  };
  fc.assert(fc.property(count, count, count, count, fc.boolean(), check), { seed: 1, numRuns: 500 });
});

test('a conversation that is sent again with each turn is in the trace once', () => {
  const turns = (...texts) => texts.map((text) => ({ role: text.split(' ')[0], content: text }));
  const first = turns('system', 'user 1', 'assistant call', 'tool', 'assistant 1');
  const second = turns('system', 'user 1', 'assistant 1', 'user 2', 'assistant 2');
  expect(joinTranscripts(first, second)).toEqual([...first, ...turns('user 2', 'assistant 2')]);
});

test('llm goes on from the checkpoints that version 0.1 stored, and a second call has its own', async () => {
  const { url, calls } = await serve(({ body }) => body.messages.at(-1).content);
  const call = { id: '1', name: 'clock', arguments: '{}' };
  const stored = {
    'llm turn 1': { message: { role: 'assistant', content: '' }, requests: [call] },
    'llm turn 1 tool 1': 'noon',
  };
  const checkpoints = new Map(Object.entries(stored).map(([name, value]) => [name, JSON.stringify(value)]));
  const context = taskContext({ checkpoints, tools: { clock: { schema: {}, execute: () => 'run again' } } });
  const task = llm({ model: openaiCompatible({ baseUrl: url, model: 'm' }) });
  expect([await task({ input: 'When?' }, context), await task({ input: 'When?' }, context)]).toEqual(['noon', 'When?']);
  expect(calls).toHaveLength(2);
});
