import { describe, expect, test } from '@jest/globals';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { correctness, groundedness, judge } from '../../src/scorers';
import { FROM_TASK } from '../../src/scorers/trace-origin';
import { serve } from '../models/helpers';
import { blocksOf, run, skipped } from './helpers';

const rubric = 'It solves the problem.';
const idle = openaiCompatible({ baseUrl: 'http://127.0.0.1:1', model: 'judge' });

async function ask(make, args = {}, reply = '{"score": 1}') {
  const { url, calls } = await serve(() => reply);
  const verdict = await run(make(openaiCompatible({ baseUrl: url, model: 'judge' })), { output: 'x', ...args });
  const [system, user] = calls[0]?.body.messages.map(({ content }) => content) ?? [];
  return { verdict, system, user };
}
const judgeWith = (options) => (model) => judge('j', { model, rubric, ...options });

test('judges with no new option keep their released versions', () => {
  const all = [judge('j', { model: idle, rubric }), correctness({ model: idle }), groundedness({ model: idle })];
  expect(all.map(({ version }) => version)).toEqual(['c5dbcf379c1d', '99f358e46391', '181350f51113']);
});

describe('grades', () => {
  const choices = { Yes: 1, partly: 0.5, no: 0 };

  test.each([
    [{ scale: [1, 5] }, '{"score": 1}', 0],
    [{ scale: [1, 5] }, '{"score": "4"}', 0.75],
    [{ scale: [-2, 2] }, '{"score": 0}', 0.5],
    [{ choices }, '{"score": "yes"}', 1],
    [{ choices }, '{"choice": " NO"}', 0],
    [{ choices }, "{'reasoning': 'Half', 'score': 'partly',}", 0.5],
    [{ choices: { 1: 0, 2: 1 } }, '{"score": 1}', 0],
  ])('with %j, %s scores %d', async (options, reply, score) => {
    const { verdict, system } = await ask(judgeWith(options), {}, reply);
    expect(verdict.score).toBe(score);
    expect(system).not.toContain('0 to 1');
  });

  test.each([
    [{}, '{"score": 4}', /outside 0 to 1.*`scale` or `choices`/],
    [{ scale: [1, 5] }, '{"score": 0}', /outside 1 to 5/],
    [{ choices }, '{"score": 1}', /not among the `choices` "Yes", "partly", "no"/],
    [{ choices }, '{"score": "constructor"}', /not among/],
    [{ choices }, '{"score": "yes"} {"score": "no"}', /disagree/],
  ])('with %j, %s is an error', async (options, reply, message) => {
    await expect(ask(judgeWith(options), {}, reply)).rejects.toThrow(message);
  });

  test.each([
    [{ scale: [5, 1] }, 'lower number first'],
    [{ scale: [1, 5], choices }, 'not both'],
    [{ choices: { yes: 1 } }, 'two choices'],
    [{ choices: { good: 5, bad: 1 } }, 'choices.good'],
    [{ choices: { A: 1, a: 0 } }, 'more than case'],
    [{ sees: ['expected'] }, 'sees[0]'],
    [{ scale: [1, 5], examples: [{ output: 'x', score: 0 }] }, 'examples[0] has the score 0, outside 1 to 5'],
  ])('%j is refused', (options, message) => {
    expect(() => judgeWith(options)(idle)).toThrow(message);
  });

  test('each new option changes the version', () => {
    const examples = [{ output: 'x', score: 1 }];
    const options = [
      {},
      { scale: [1, 5] },
      { choices },
      { choices: { ...choices, no: 0.1 } },
      { sees: [] },
      { examples },
    ];
    expect(new Set(options.map((given) => judgeWith(given)(idle).version)).size).toBe(options.length);
  });

  test.each([
    ['Rate it from 1 to 5.', true],
    ['Helpfulness (1-10)', true],
    ['From 1 (useless) to 7 (perfect)', true],
    ['Give between 0 and 100 points', true],
    ['Marks out of ten, please', true],
    ['Use a 5-point Likert scale', true],
    ['One to five stars', true],
    ['Grade it from **1** to **5**', true],
    ['Use 1-5 ratings', true],
    ['From 5 (best) to 1 (worst)', true],
    ['A score in [1, 5]', true],
    ['Rate 1.0 to 5.0', true],
    ['1 = wrong\n2 = weak\n3 = right', true],
    ['- 1: Poor\n- 3: Fair\n- 5: Excellent', true],
    ['Score 1: useless. Score 4: useful.', true],
    ['Give 1 for bad, 3 for fair and 5 for great.', true],
    ['Rate it as x/10.', true],
    ['Bewerte von 1 bis 5.', true],
    ['请打1到5分', true],
    ['1. Is it polite?\n2. Is it short?\n3. Best of all, is it right?', false],
    ['1: It greets.\n2: It answers.\nStep 3: the best price is named.', false],
    ['1 = right, 0.5 = partly right, 0 = wrong', false],
    ['Score 0.5 if it is vague, and 1 if it is perfect', false],
    ['1.0 = perfect, 0.8 = great, 0 = wrong', false],
    ['Give 0.9 for excellent answers', false],
    ['1: It compiles.\n2: Best practices are followed.', false],
    ['Sie hat 1 bis 3 Sätze', false],
    ['1到5分钟', false],
    ['Score from 0 to 1.', false],
    ['Score 0.1 to 0.5 if it is vague', false],
    ['It has 1 to 3 sentences and 50-100 words', false],
    ['It gives the date 2026-01-10', false],
  ])('the rubric %j needs a scale: %s', (text, needsScale) => {
    const define = (scale) => () => judge('j', { model: idle, rubric: text, scale });
    if (needsScale) expect(define(undefined)).toThrow('Set `scale`');
    else expect(define(undefined)).not.toThrow();
    expect(define([0, 1])).not.toThrow();
  });
});

describe('what a judge is shown', () => {
  const messages = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'question' },
  ];
  const trace = { messages, toolCalls: [{ name: 'map' }], documents: ['one'] };
  const row = { expectedOutput: 'y', metadata: { topic: 'maps' }, trace, [FROM_TASK]: true };

  test.each([
    [judgeWith({}), ['input', 'expected-output', 'tool-calls', 'output']],
    [judgeWith({ sees: ['output'] }), ['output']],
    [judgeWith({ sees: ['documents', 'metadata', 'messages'] }), ['conversation', 'metadata', 'document-1', 'output']],
    [(model) => correctness({ model, sees: [] }), ['expected-output', 'output']],
  ])('follows `sees` (%#)', async (make, labels) => {
    expect(Object.keys(blocksOf((await ask(make, row)).user))).toEqual(labels);
  });

  test('examples and variables go into the instructions', async () => {
    const examples = [{ input: 'Hi', output: 'Go away', score: 'no', reason: 'Rude' }];
    const make = judgeWith({ rubric: 'It is {{ tone }} and \\{{other}}.', choices: { yes: 1, no: 0 }, examples });
    const { system } = await ask(make, { variables: { tone: 'polite $&' } }, '{"score": "yes"}');
    expect(system).toContain('It is polite $& and {{other}}.');
    expect(blocksOf(system)).toEqual({ input: 'Hi', output: 'Go away' });
    expect(system).toContain('{"reasoning":"Rude","score":"no"}');
    await expect(ask(make, {})).rejects.toThrow('{{tone}} in the rubric of "j" has no value');
  });

  const data = 'iVBORw0KGgo'.repeat(40_000);
  const url = `data:image/png;base64,${data}`;
  const part = { type: 'image_url', image_url: { url } };

  test.each([
    ['a conversation', { input: [{ role: 'user', content: [{ type: 'text', text: 'What?' }, part] }] }],
    ['a bare list of parts', { input: [part] }],
    ['a field', { input: { photo: url } }],
    ['the output and again in the input', { input: [part], output: `Here: ![chart](${url})` }],
    ["Anthropic's form", { input: [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }] }],
    ["the AI SDK's form", { input: [{ type: 'image', image: data, mediaType: 'image/png' }] }],
  ])('an image in %s is sent once, as an image', async (_where, args) => {
    const { user } = await ask(judgeWith({}), args);
    expect(user.filter(({ type }) => type !== 'text')).toEqual([part]);
    expect(user[0].text).toContain('[image 1]');
    expect(user[0].text.length).toBeLessThan(500);
  });

  test('groundedness judges a retrieval that found nothing, and skips one whose text was not recorded', async () => {
    const grounded = (model) => groundedness({ model });
    const empty = await ask(grounded, { trace: { documentIds: [] } }, '{"score": 0}');
    expect(empty.verdict).toEqual({ score: 0 });
    expect(blocksOf(empty.user).documents).toBe('No documents were found.');
    expect(skipped((await ask(grounded, { trace: { documentIds: ['a'] } })).verdict)).toBe(true);
  });
});
