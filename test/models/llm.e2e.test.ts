import { expect, jest, test } from '@jest/globals';
import { z } from 'zod';
import { defineEvaluation, judge, llm, openaiCompatible, scorer } from '../../src';
import { QUICK_RETRY, withDeployment } from '../support/deployment';
import { toolReply } from '../support/model-server';
import { serve } from './helpers';

const modelAt = ({ url }) => openaiCompatible({ baseUrl: url, model: 'm' });

test('a task that calls llm several times pays once for each, whatever a retry skips or reorders', async () => {
  const server = await serve(({ body, prompt, attempt }) =>
    body.messages.length === 1 ? toolReply(['echo', { text: prompt }]) : `${body.messages.at(-1).content} ${attempt}`,
  );
  const agent = llm({ model: modelAt(server) });
  const execute = jest.fn(({ text }) => text);
  let attempts = 0;
  const definition = defineEvaluation({
    key: 'twice',
    dataset: [{ input: 'q' }],
    tools: { echo: { schema: z.object({ text: z.string().toUpperCase() }), execute } },
    retry: QUICK_RETRY,
    async task(row, context) {
      const isFirstAttempt = ++attempts === 1;
      const ask = (input) => agent({ input }, context);
      const answers = { wrapped: await context.checkpoint('wrapped', () => ask('same')), bare: await ask('same') };
      for (const input of isFirstAttempt ? ['a', 'b'] : ['b', 'a']) answers[input] = await ask(input);
      if (isFirstAttempt) throw Object.assign(new Error('Down'), { status: 503 });
      return answers;
    },
  });
  await withDeployment(definition, async ({ run, rows }) => {
    const [row] = await rows((await run('twice')).runId);
    expect(row.output).toEqual({ wrapped: 'SAME 2', bare: 'SAME 4', a: 'A 2', b: 'B 2' });
    expect([attempts, server.calls.length, execute.mock.calls.length]).toEqual([2, 8, 4]);
    const questions = row.trace.messages.filter(({ role }) => role === 'user').map(({ content }) => content);
    expect(questions).toEqual(['same', 'same', 'b', 'a']);
  });
});

test("the trace has the task's conversation, which is not stored twice and not shown to a judge", async () => {
  const server = await serve(({ body }) => {
    if (body.tools === undefined) return '{"score": 1}';
    return body.messages.at(-1).role === 'tool' ? 'A cat.' : toolReply(['zoom', { by: 2 }]);
  });
  const picture = { type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(400)}` } };
  const seen = [];
  const definition = defineEvaluation({
    key: 'talk',
    dataset: [{ input: [{ type: 'text', text: 'What is it?' }, picture], variables: { tone: 'brief' } }],
    tools: { zoom: { schema: { type: 'object' }, execute: () => ({ fur: true }) } },
    task: llm({
      model: modelAt(server),
      messages: [
        { role: 'system', content: 'Be {{tone}}.' },
        { role: 'user', content: 'An example' },
      ],
    }),
    scorers: [
      scorer('spy', ({ trace }) => seen.push(trace.messages) > 0),
      judge('good', { model: modelAt(server), rubric: 'It is good.' }),
    ],
  });
  const messages = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'An example' },
    { role: 'user', content: 'What is it?\n[image]' },
    { role: 'assistant', content: '[tool call] zoom({"by":2})' },
    { role: 'tool', content: '{"fur":true}' },
    { role: 'assistant', content: 'A cat.' },
  ];
  await withDeployment(definition, async ({ run, rows, store, client, taskQueue }) => {
    const { runId, passed } = await run('talk');
    expect(passed).toBe(true);
    expect((await rows(runId))[0].trace.messages).toEqual(messages);
    expect(JSON.stringify(server.calls.at(-1).body)).not.toContain('Be brief');

    const slots = (await store.results.read((await store.runs.get(runId)).ref, { from: 0, to: 1 })).get(0);
    const copied = slots.get('task').payload.conversation.filter((message) => 'content' in message);
    expect(copied).toEqual([messages[3]]);

    await client.workflow.execute('runEvaluation', {
      taskQueue,
      workflowId: `${runId}-again`,
      args: [{ evaluation: 'talk', rescore: { runId } }],
    });
    expect(seen).toEqual([messages, messages]);
  });
});
