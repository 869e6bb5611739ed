import { afterAll, expect, test } from '@jest/globals';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';

let server;
afterAll(() => server.close());

const evalFile = (url, threshold) => `
  import { defineEvaluation, judge, openaiCompatible, scorer } from 'temporal-evals';
  import { z } from 'zod';
  const model = openaiCompatible({ baseUrl: '${url}', model: 'judge' });
  export default defineEvaluation({
    key: 'qa',
    params: z.object({ tone: z.string().default('fine') }),
    dataset: ['fine', 'curt', 'vague', 'TONE', 'TONE', 'long'].map((input, at) => ({
      id: 'r' + at, input, metadata: { topic: at < 3 ? 'billing' : 'returns' },
    })),
    task: ({ input }, { params }): string => input.replace('TONE', params.tone),
    scorers: [
      judge('helpful', { model, rubric: 'It helps.', labels: ['curt', 'vague'], sees: ['output'], threshold: ${threshold} }),
      scorer('short', ({ output }) => ({ score: output !== 'long', label: 'too long' })),
    ],
  });`;

test('labels are counted, choose rows, travel in a bundle, and last through a rescore', async () => {
  server = await startModelServer(({ prompt }) => {
    const [label] = /curt|vague/.exec(prompt) ?? [null];
    return JSON.stringify({ score: { curt: 0, vague: 0.6 }[label] ?? 1, label });
  });
  const { call, write } = project({ 'qa.eval.ts': evalFile(server.url, 0.5) });
  const idsOf = async (...args) => (await call(['show', ...args, '--json'])).json.map(({ id }) => id);

  await call(['run', 'qa.eval.ts', '--id', 'base', '--report', 'bundle']);
  const { stdout } = await call(['run', 'qa.eval.ts', '--id', 'next', '--param', 'tone=curt', '--baseline', 'bundle']);
  expect(stdout).toMatch(/Kind of failure +Rows\ncurt +3\ntoo long +1\n.* temporal-evals show next --label curt\n/);
  expect(stdout).toMatch(/Kind of failure +Baseline +Candidate +Change\ncurt +1 +3 +\+2\ntoo long +1 +1 +0\n/);
  expect((await call(['show', 'next', '--json'])).stdout).not.toContain('too long');

  expect(await idsOf('next', '--label', 'curt')).toEqual(['r1', 'r3', 'r4']);
  expect(await idsOf('next', '--label', 'curt', '--where', 'topic=returns')).toEqual(['r3', 'r4']);
  expect(await idsOf('bundle', '--label', 'too long')).toEqual(['r5']);
  expect((await call(['show', 'bundle', '--only', 'r1', '--json'])).json[0].scores[0]).toMatchObject({ label: 'curt' });
  expect((await call(['show', 'next', '--only', 'r1'])).stdout).toContain('helpful: 0, needs 0.5, curt');
  for (const flags of [
    ['--label', 'vague'],
    ['--where', 'topic=biling'],
  ]) {
    const { code, stderr } = await call(['show', 'next', ...flags]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`has no row that fits ${flags.join(' ')}`)]);
  }
  expect((await call(['show', 'next', '--by', 'topic'])).stdout).toMatch(
    /\nreturns[^]*\nbilling[^]*show next --where topic=returns/,
  );

  const calls = server.calls.length;
  await call(['rescore', 'base', '--id', 'same']);
  expect([server.calls.length, await idsOf('same', '--label', 'curt')]).toEqual([calls, ['r1']]);
  write('stricter.eval.ts', evalFile(server.url, 0.7));
  await call(['rescore', 'base', '--file', 'stricter.eval.ts', '--id', 'stricter']);
  expect(await idsOf('stricter', '--label', 'vague')).toEqual(['r2']);
});
