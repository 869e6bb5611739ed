import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { expect, test } from '@jest/globals';
import { fromAiSdk } from '../../src/ai-sdk';
import { llm } from '../../src/models/llm';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { toChat } from '../../src/report/chat-turns';
import { datasetRowOfSpans } from '../../src/report/dataset-rows';
import { readTrace } from '../../src/traces/read-trace';
import { serve, taskContext } from '../models/helpers';
import { chatSpan } from '../support/spans';

const user = (content) => ({ role: 'user', content });
const asks = (content, ...calls) => ({
  role: 'assistant',
  content,
  tool_calls: calls.map(([id, name, args]) => ({ id, type: 'function', function: { name, arguments: args } })),
});
const gets = (id, content) => ({ role: 'tool', tool_call_id: id, content });

function exported(messages) {
  const span = chatSpan('unused', 0);
  span.attributes['gen_ai.input.messages'] = JSON.stringify(messages);
  return datasetRowOfSpans(readTrace([span]));
}

test.each([
  ['openaiCompatible', (baseUrl) => openaiCompatible({ baseUrl, model: 'small' })],
  ['fromAiSdk', (baseURL) => fromAiSdk(createOpenAICompatible({ name: 'local', baseURL })('small'))],
])('an exported conversation replays through %s with each result under its call', async (_, modelAt) => {
  const row = exported([
    { role: 'system', content: 'Be kind.' },
    user('Tides?'),
    asks('', ['x', 'tides', '{"port":"Oslo"}'], ['y', 'tides', '{"port":"Bergen"}'], ['lost', 'moon', '{}']),
    gets('y', 'at two'),
    gets('x', 'at one'),
    { role: 'assistant', content: 'Soon.' },
    user('Wind?'),
    asks('One moment.', ['x', 'weather.wind', '']),
    gets('x', 'calm'),
  ]);
  const { url, calls } = await serve(() => 'Calm.');
  expect(await llm({ model: modelAt(url) })(row, taskContext())).toBe('Calm.');
  expect(calls[0].body.messages).toEqual([
    { role: 'system', content: 'Be kind.' },
    user('Tides?'),
    asks(null, ['call00001', 'tides', '{"port":"Oslo"}'], ['call00002', 'tides', '{"port":"Bergen"}']),
    gets('call00001', 'at one'),
    gets('call00002', 'at two'),
    { role: 'assistant', content: 'Soon.' },
    user('Wind?'),
    asks('One moment.', ['call00003', 'weather_wind', '{}']),
    gets('call00003', 'calm'),
  ]);
});

test("results that come with the user's next words keep their call", () => {
  const { input } = exported([
    user('Tides?'),
    { role: 'assistant', content: [{ type: 'tool_use', id: 'x', name: 'tides', input: {} }] },
    user([
      { type: 'tool_result', tool_use_id: 'x', content: 'at one' },
      { type: 'text', text: 'Be brief.' },
    ]),
  ]);
  expect(input.slice(1)).toEqual([
    asks(null, ['call00001', 'tides', '{}']),
    gets('call00001', 'at one'),
    user('Be brief.'),
  ]);
});

test("a result that no message asks for gets one of the trace's calls, or is left out", () => {
  const tool = (content) => ({ role: 'tool', content });
  const made = [
    { name: 'a', arguments: 'text', result: { n: 1 } },
    { name: 'b', result: 2 },
  ];
  expect(toChat([user('1'), tool('2'), user('2'), tool('{"n":1}\n2'), tool('unknown')], made)).toEqual([
    user('1'),
    user('2'),
    asks(null, ['call00001', 'a', '{"input":"text"}'], ['call00002', 'b', '{}']),
    gets('call00001', '{"n":1}'),
    gets('call00002', '2'),
  ]);
});
