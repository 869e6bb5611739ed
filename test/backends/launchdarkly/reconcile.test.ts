import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { exactMatch, latency, llm, openaiCompatible } from '../../../src';
import { startModelServer } from '../../support/model-server';
import { GENERATION, HANG, LOST } from './stand-in';
import {
  backend,
  CREATE,
  CREATE_RUN,
  evaluation,
  EVENTS,
  READ,
  runOnce,
  service,
  SUMMARY,
  UPDATE,
  UPLOAD,
  worker,
} from './support';

const THEIRS = { generationModel: 'their-model', criteria: [] };
const reconciling = () => service.routes().filter((route) => route.includes('offline-evaluations'));

test('the first run creates the evaluation, and the next reuses it and leaves its name', async () => {
  const { run } = await worker();
  const first = await run();
  expect(service.routes()).toEqual([READ, CREATE, CREATE_RUN, UPLOAD, EVENTS, EVENTS, SUMMARY]);
  expect(service.requestsTo(CREATE)[0].body).toMatchObject({ key: 'qa', name: 'qa' });
  expect(first).toMatchObject({ passed: true, rows: { passed: 2, persisted: 2 } });
  expect(first.remote).toEqual({
    url: `${service.url}/ui/projects/proj/ai/evaluations/id-of-qa/runs/run-1`,
    counts: { total: 2, passed: 2, failed: 0, error: 0, pending: 0 },
    passed: true,
    finished: true,
  });

  service.evaluations.qa.name = 'Renamed in the UI';
  expect((await run()).remote).toMatchObject({ passed: true, url: expect.stringMatching(/run-2$/) });
  expect(reconciling()).toEqual([READ, CREATE, READ, UPDATE]);
  expect(service.evaluations.qa).toMatchObject({ name: 'Renamed in the UI', version: 1 });
});

test('the snapshot tells how outputs are made, and a plainer one clears it', async () => {
  const server = await startModelServer(() => '{"city":"Rome"}');
  const outputFormat = z.object({ city: z.string() });
  await runOnce({
    backend: backend({ promptSnippets: { tone: 'Be brief in {{language}}.' } }),
    dataset: [{ input: 'Italy', expectedOutput: 'Rome', variables: { language: 'Latin' } }],
    task: llm({
      model: openaiCompatible({ baseUrl: server.url, model: 'm', provider: 'p' }),
      instructions: '{{snippet.tone}} Name the capital.',
      parameters: { temperature: 0 },
      outputFormat,
    }),
    tools: { clock: { schema: { type: 'object' }, execute: () => 0 } },
    scorers: [exactMatch({ select: ({ city }) => city, minPassRate: 0.7 }), latency()],
  }).finally(server.close);

  expect(server.calls[0].body.messages[0].content).toBe('Be brief in Latin. Name the capital.');
  expect(service.requestsTo(CREATE)[0].body).toEqual({
    key: 'qa',
    name: 'qa',
    generationProvider: 'p',
    generationModel: 'm',
    parameters: { temperature: 0 },
    promptSnippets: { tone: 'Be brief in {{language}}.' },
    messages: [{ role: 'system', content: '{{snippet.tone}} Name the capital.' }],
    outputFormat: expect.objectContaining({ properties: { city: { type: 'string' } } }),
    tools: [{ key: 'clock', schema: { type: 'object' }, description: '', source: 'inline' }],
    criteria: [
      {
        criterionType: 'exact-match',
        kind: 'scorer',
        successDirection: 'higher_is_better',
        options: { threshold: 1, passRateThreshold: 0.7 },
      },
    ],
  });

  const plain = await runOnce({ backend: backend({ generation: { provider: 'own', model: 'agent-2' } }), scorers: [] });
  expect(plain.passed).toBe(true);
  expect(service.requestsTo(UPDATE)[0].body).toEqual({
    generationProvider: 'own',
    generationModel: 'agent-2',
    parameters: {},
    promptSnippets: {},
    messages: [],
    outputFormat: {},
    tools: [],
    criteria: [],
  });
  expect(service.sent(GENERATION).map(({ evaluationVersion }) => evaluationVersion)).toEqual([1, 2, 2]);
});

test('a run that loses the race to create goes on with an update', async () => {
  service.intercept(CREATE, () => void service.edit('qa', THEIRS));
  expect((await runOnce()).passed).toBe(true);
  expect(reconciling()).toEqual([READ, CREATE, READ, UPDATE]);
});

test('an update that collides gets one more try, and then an explanation', async () => {
  const { run } = await worker();
  service.edit('qa', THEIRS);
  service.intercept(UPDATE, () => [409], 3);
  expect(await run()).toMatchObject({ type: 'EvaluationConflict', message: expect.stringContaining('another writer') });
  expect(service.routes()).toEqual([READ, UPDATE, READ, UPDATE]);

  expect((await run()).passed).toBe(true);
  expect(reconciling().slice(4)).toEqual([READ, UPDATE, READ, UPDATE]);
});

test.each([
  ['landed', LOST, true],
  ['landed', [502], true],
  ['did not land', HANG, false],
])("an update that %s with no answer leaves the next writer's settings (%#)", async (_, answer, lands) => {
  const { run, retry } = await worker(evaluation({ backend: backend({ requestTimeout: 3000 }) }));
  service.edit('qa', { generationModel: 'old' });
  service.intercept(UPDATE, (_request, serve) => (lands && serve(), service.edit('qa', THEIRS), answer));

  const { runId, type, message } = await run();
  expect([type, message]).toEqual([
    'EvaluationConflict',
    expect.stringContaining('has been changed by another writer'),
  ]);
  expect(service.routes()).toEqual([READ, UPDATE, READ]);
  expect(service.evaluations.qa).toMatchObject(THEIRS);

  expect((await retry(runId)).passed).toBe(true);
});

test('with no other writer, a lost update is sent again only if it did not land', async () => {
  const { run } = await worker();
  service.edit('qa', THEIRS);
  service.intercept(UPDATE, () => LOST);
  service.intercept(UPDATE, (_request, serve) => (serve(), LOST));
  expect((await run()).passed).toBe(true);
  expect(reconciling()).toEqual([READ, UPDATE, READ, UPDATE, READ]);
});

test("a version must be a whole number, and a null key is the caller's", async () => {
  const { run } = await worker();
  service.intercept(CREATE, (_request, serve) => ({ ...serve()[1], version: undefined }));
  service.intercept(UPDATE, (_request, serve) => ({ ...serve(), version: 1.5 }));
  service.intercept(UPDATE, (_request, serve) => ({ ...serve(), key: null, name: 'Other' }));
  const refused = { type: 'UnexpectedResponse', message: expect.stringContaining('version: must be a whole number') };
  expect([await run(), await run()]).toMatchObject([refused, refused]);
  expect(service.runs).toEqual([]);

  await run();
  expect(service.sent(GENERATION)[0].evaluationKey).toBe('qa');
});

test('a rate limit is waited out at no cost in attempts', async () => {
  const reset = () => ({ 'x-ratelimit-route-remaining': '0', 'x-ratelimit-reset': `${Date.now() + 300}` });
  service.intercept(CREATE, () => [429, {}, { 'retry-after': '0' }]);
  service.intercept(CREATE, () => [429, {}, reset()]);
  expect((await runOnce({ retry: { maximumAttempts: 1 } })).passed).toBe(true);
  expect(reconciling()).toEqual([READ, CREATE, CREATE, CREATE]);
});

test('a refused token is tried once and never quoted', async () => {
  const apiToken = 'api-wrong-0123456789';
  const failure = await runOnce({ backend: backend({ apiToken }) });
  expect(failure.detail).toMatch(/HTTP 401 .*check LD_API_TOKEN.*Invalid key \[redacted]/);
  expect(JSON.stringify(failure)).not.toContain(apiToken);
  expect(service.routes()).toEqual([READ]);
});
