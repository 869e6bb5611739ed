import { afterAll, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';

let server;
beforeAll(async () => (server = await startModelServer(() => '{"reasoning": "Fine.", "score": 1}')));
beforeEach(() => void (server.calls.length = 0));
afterAll(() => server.close());

const chat = (reply) => [
  { role: 'user', content: 'What is 2 + 2?' },
  { role: 'assistant', content: reply },
];
const definition = (options) => `
import { contains, defineEvaluation, exactMatch, fromFile, judge, llm, openaiCompatible } from 'temporal-evals';
const model = openaiCompatible({ baseUrl: '${server.url}', model: 'm' });
const dataset = [{ input: 'a', variables: { tone: 'kind' } }, { input: 'b', variables: { tone: null } }];
export default defineEvaluation({ ...{ key: 'k', dataset, task: llm({ model }) }, ${options} });`;
const projectWith = (options) =>
  project({
    'a.ts': definition(options),
    'rows.csv': 'q,a\n1,2\n',
    'blank.csv': 'input,expectedOutput\n1,\n',
    'chats.jsonl': JSON.stringify({ messages: chat('It is 4.'), answer: '4' }),
  });

test.each([
  ["scorers: [judge('j', { model, rubric: 'Rate it from 1 to 5.' })]", /Set `scale`.*scale: \[0, 1\]/],
  ["task: llm({ model, instructions: 'Be {{ tone }}.' })", /row 2: \{\{tone\}\} in the prompt has no value.*backslash/],
  ["scorers: [judge('j', { model, rubric: 'It is {{tone}}.' })]", /row 2: \{\{tone\}\} in the rubric of "j"/],
  ["dataset: fromFile('chats.jsonl', { input: 'messages' })", /chats.jsonl line 1: .*option conversation/],
  [
    "dataset: fromFile('chats.jsonl', { input: 'messages', expectedOutput: 'answer' }), task: () => '4'",
    /line 1: the input's last message is the expected answer/,
  ],
  ["dataset: fromFile('rows.csv', { input: 'q' }), scorers: [exactMatch()]", /"exact-match" needs.*expectedOutput: '/],
  // To exactMatch, an empty text is an answer.
  ["dataset: fromFile('blank.csv'), scorers: [exactMatch(), contains()]", /"contains" needs an expected output/],
])('{ %s } is refused before any call', async (options, message) => {
  const { code, stdout, stderr } = await projectWith(options).call(['run', 'a.ts']);
  expect([code, stdout + stderr, server.calls]).toEqual([2, expect.stringMatching(message), []]);
});

test('the start of a reply, literal braces and a rubric that only counts all run', async () => {
  const row = { input: chat('The answer is'), expectedOutput: '4', variables: { tone: 'kind' } };
  const { call, write } = projectWith(`
    dataset: [${JSON.stringify(row)}],
    task: llm({ model, instructions: 'Be {{ tone }}, not \\\\{{tone}}.' }),
    scorers: [judge('j', { model, rubric: 'It names 1 to 5.', scale: [0, 1], sees: ['messages'] })]`);
  expect((await call('run a.ts --id unrefused'.split(' '))).code).toBe(0);
  const [asked, judged] = server.calls.map(({ body }) => body.messages);
  expect(asked[0].content).toBe('Be kind, not {{tone}}.');
  expect(judged[1].content).toContain('Be kind, not {{tone}}.');

  write('a.ts', definition("scorers: [judge('j', { model, rubric: 'It is {{mood}}.' })]"));
  expect([(await call(['rescore', 'unrefused'])).code, server.calls.length]).toEqual([2, 2]);
});
