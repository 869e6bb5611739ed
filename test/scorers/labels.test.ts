import { describe, expect, test } from '@jest/globals';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { correctness, judge, metric, scorer } from '../../src/scorers';
import { serve } from '../models/helpers';
import { run } from './helpers';

const rubric = 'It solves the problem.';
const labels = ['Wrong fact', 'rude'];

async function judgeThatSays(reply, options = { labels }) {
  const { url, calls } = await serve(() => (typeof reply === 'string' ? reply : JSON.stringify(reply)));
  const model = openaiCompatible({ baseUrl: url, model: 'judge' });
  const verdict = await run(judge('helpful', { model, rubric, ...options }), { output: 'An answer.' });
  return { verdict, instructions: calls[0].body.messages[0].content };
}

describe("a judge's labels", () => {
  const model = openaiCompatible({ baseUrl: 'http://127.0.0.1:1/v1', model: 'judge' });

  test.each([
    [0, 'rude', 'rude'],
    [0.4, ' wrong FACT', 'Wrong fact'],
    [0, 'made up', 'other'],
    [0, null, 'other'],
    [0, ['rude'], 'other'],
    [0.5, 'rude', undefined],
    [1, null, undefined],
  ])('a score of %p with the label %p gets %p', async (score, label, expected) => {
    const { verdict } = await judgeThatSays({ reasoning: 'Because.', score, label });
    expect(verdict).toEqual({ score, reason: 'Because.', label: expected });
  });

  test('are offered with "other", shown in examples, and follow the threshold', async () => {
    const examples = [{ output: 'Go away.', score: 0, label: 'rude' }];
    const reply = 'My verdict is {"reasoning": "Curt.", "score": 0.8, "label": "rude"} and that is all.';
    const { verdict, instructions } = await judgeThatSays(reply, { labels, examples, threshold: 0.9 });
    expect(verdict.label).toBe('rude');
    expect(instructions).toContain('one of "Wrong fact", "rude", "other", or null');
    expect(instructions).toContain('{"score":0,"label":"rude"}');
  });

  test('a judge with none has the prompt and the version of release 0.2, and takes no label', async () => {
    const { verdict, instructions } = await judgeThatSays({ score: 0, label: 'rude' }, {});
    expect(verdict).toEqual({ score: 0 });
    expect(instructions).toMatch(
      /\{"reasoning": "<a few sentences>", "score": <a number from 0 to 1, where 1 is best>\}$/,
    );
    expect(judge('helpful', { model, rubric }).version).toBe('c5dbcf379c1d');
    expect(judge('helpful', { model, rubric, labels }).version).not.toBe('c5dbcf379c1d');
  });

  test.each([
    [{ labels: [] }, 'labels'],
    [{ labels: ['rude', 'Rude'] }, 'must differ in more than case'],
    [{ labels: ['two\nlines'] }, 'on one line'],
    [{ labels, examples: [{ output: 'a', score: 0, label: 'curt' }] }, 'not among its `labels`'],
  ])('%j is refused', (options, words) => {
    expect(() => correctness({ model, ...options })).toThrow(words);
  });
});

describe("a scorer's label", () => {
  const giving = (label) =>
    run(
      scorer('own', () => ({ score: false, label })),
      { output: '' },
    );

  test('is kept, unless it is empty or a metric gives it', async () => {
    expect(await giving(' too long ')).toEqual({ score: 0, label: 'too long' });
    for (const none of ['', null]) expect(await giving(none)).toEqual({ score: 0 });
    const size = metric('size', () => ({ score: 3, label: 'big' }));
    expect(await run(size, { output: '' })).toEqual({ score: 3 });
  });

  test.each([7, 'x'.repeat(65), 'a\nb'])('%p is an error that does not quote it', async (label) => {
    await expect(giving(label)).rejects.toThrow("The scorer 'own' returned a label that is not 1 to 64 characters");
  });
});
