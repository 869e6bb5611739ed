import * as sdk9 from '@launchdarkly/node-server-sdk';
import { describe, expect, test } from '@jest/globals';
import { judge, llm, openaiCompatible } from '../../../src';
import { JUDGE_MARK } from '../../../src/traces/trace';
import { answerTo } from '../../support/deployment';
import { startModelServer, toolReply } from '../../support/model-server';
import { CRITERION, GENERATION, SDK_KEY } from './stand-in';
import { asked, backend, CREATE_RUN, evaluation, runOnce, service, UPLOAD, worker } from './support';

const ROWS = 'GET datasets/*/rows';
const hostedRows = (count) =>
  Array.from({ length: count }, (_, n) => ({
    rowIndex: n * 2 + 1,
    input: 'q{{n}}',
    expectedOutput: 'a{{n}}',
    variables: { n },
    metadata: null,
  }));
const writes = () => service.routes().filter((route) => !route.startsWith('GET'));

describe('a hosted dataset', () => {
  function hosted(options) {
    const ld = backend();
    return worker(evaluation({ backend: ld, dataset: () => ld.dataset('faq/en'), ...options }));
  }

  test('is read page by page, and its events carry its own row indexes', async () => {
    Object.assign(service, { pageSize: 2 }).datasets['faq/en'] = hostedRows(5);
    expect((await (await hosted()).run()).remote).toMatchObject({ passed: true, counts: { passed: 5 } });
    expect(service.requestsTo(ROWS).map(({ query }) => query.offset)).toEqual(['0', '2', '4']);
    expect(service.requestsTo(CREATE_RUN)[0].body).toEqual({ source: 'api', datasetId: 'id-of-faq/en' });
    expect(service.sent(GENERATION).map(({ rowIndex }) => rowIndex)).toEqual([1, 3, 5, 7, 9]);
    expect(service.requestsTo(UPLOAD)).toEqual([]);
  });

  test('that is missing, empty, short or asked for trials stops the run before anything is created', async () => {
    const { run } = await hosted();
    const refusal = (text) => ({ type: 'InvalidDataset', message: expect.stringContaining(text) });
    expect(await run()).toMatchObject(refusal('has no dataset "faq/en"'));
    service.datasets['faq/en'] = [];
    expect(await run()).toMatchObject(refusal('has no rows'));
    service.datasets['faq/en'] = hostedRows(1);
    expect(await run({ trials: 2 })).toMatchObject({ message: expect.stringContaining('cannot have trials') });
    service.intercept(ROWS, () => ({ items: hostedRows(2), totalCount: 3 }));
    service.intercept(ROWS, () => ({ items: [], totalCount: 3 }));
    expect(await run()).toMatchObject(refusal('gave 2 rows, but says that it has 3'));
    expect(writes()).toEqual([]);
  });

  test('is uploaded when a run has only part of it, or it has changed before a retry', async () => {
    service.datasets['faq/en'] = hostedRows(3);
    let failures = 2;
    const task = ({ input }) => (input === 'q2' && failures-- > 0 ? undefined : answerTo(input));
    const { run, retry } = await hosted({ task });
    expect((await run({ limit: 2 })).remote).toMatchObject({ passed: true, counts: { total: 2 } });

    const { runId } = await run();
    await retry(runId);
    service.datasets['faq/en'][0].expectedOutput = 'edited';
    expect((await retry(runId)).remote).toMatchObject({ passed: true, counts: { total: 3 } });
    expect(service.runs.map(({ dataset }) => dataset?.key)).toEqual([undefined, 'faq/en', 'faq/en', undefined]);
  });

  test('serves a definition with no backend, with rows that have only variables too', async () => {
    service.datasets['faq/en'] = [
      { rowIndex: 4, input: null, expectedOutput: null, variables: { a: 1 }, metadata: null },
    ];
    const { run, rows } = await hosted({ backend: undefined, scorers: [] });
    expect(await rows((await run()).runId)).toMatchObject([
      { id: '4', input: '', variables: { a: 1 }, status: 'passed' },
    ]);
    expect(writes()).toEqual([]);
  });
});

describe('tools and judges', () => {
  const schema = { type: 'object', properties: { id: { type: 'string' } } };
  const judgeFlag = (fields = {}, meta = {}) => ({
    provider: { name: 'OpenAI' },
    model: { name: 'judge-model', parameters: { temperature: 0, max_tokens: 99, tools: [], region: 'eu' } },
    messages: [
      { role: 'system', content: 'Rate the answer to {{input}}.' },
      { role: 'user', content: 'Truth: {{ground_truth_context}}\nAnswer: {{response_to_evaluate}}' },
    ],
    _ldMeta: { enabled: true, mode: 'judge', variationKey: 'strict', version: 4, ...meta },
    ...fields,
  });
  const modelAt = (server, model = 'm') => openaiCompatible({ baseUrl: server.url, model });

  test('are pinned when the run begins, and another worker retries with the same versions', async () => {
    let down = true;
    const server = await startModelServer(({ body }) => {
      if (down) return { status: 400 };
      if (body.model === 'judge-model') return '{"score": 0.9}';
      return body.messages.length === 1 ? toolReply(['lookup', { id: '7' }]) : body.messages.at(-1).content;
    });
    function define() {
      const ld = backend();
      return evaluation({
        backend: ld,
        dataset: [{ input: 'Where is order 7?', expectedOutput: 'Shipped' }],
        task: llm({ model: modelAt(server) }),
        tools: {
          lookup: ld.tool(({ id }) => `order {{input}} ${id}`),
          clock: { description: 'Now.', schema: {}, execute: () => 0 },
        },
        scorers: [ld.judge('accuracy', { model: ({ model }) => modelAt(server, model), minPassRate: 0.8 })],
      });
    }
    service.tools.lookup = { version: 3, description: 'Finds an order.', schema };
    service.judges.accuracy = judgeFlag();
    const first = await worker(define());
    const { runId: id } = await first.run();

    down = false;
    service.tools.lookup = { version: 4, description: 'Reworded.', schema: {} };
    service.judges.accuracy = judgeFlag({ messages: [{ role: 'user', content: 'Reworded.' }] }, { version: 5 });
    const summary = await (await worker(define(), { store: first.location })).run({ id }).finally(server.close);
    expect(summary.passed).toBe(true);
    expect([service.requestsTo('GET ai-tools/*').length, service.requestsTo('GET all').length]).toEqual([1, 1]);

    expect(service.evaluations.qa).toMatchObject({
      version: 1,
      tools: [
        { key: 'lookup', version: 3, source: 'library' },
        { key: 'clock', source: 'inline' },
      ],
      criteria: [{ kind: 'judge', judgeKey: 'accuracy', options: { threshold: 0.5, passRateThreshold: 0.8 } }],
    });
    expect(server.calls[1].body.tools.map((tool) => tool.function)).toEqual([
      { name: 'lookup', description: 'Finds an order.', parameters: schema },
      { name: 'clock', description: 'Now.', parameters: {} },
    ]);
    const { messages, ...request } = server.calls.at(-1).body;
    expect(request).toEqual({ model: 'judge-model', temperature: 0, max_completion_tokens: 99 });
    expect(messages[0].content).toMatch(new RegExp(`^${JUDGE_MARK}\\s+Rate the answer to Where is order 7`));
    expect(messages[1].content).toMatch(/^Truth: <.+>\nShipped\n<.+>\nAnswer: <.+>\norder {{input}} 7\n<.+>$/);
    expect(service.sent(CRITERION).at(-1)).toMatchObject({
      kind: 'judge',
      judgeKey: 'accuracy',
      variationKey: 'strict',
      version: 4,
      score: 0.9,
      reason: 'The judge gave no reason.',
      usage: { inputTokens: 10, outputTokens: 5 },
    });
  });

  test("a caller's 9.x client resolves a judge of bare instructions whose high scores are bad", async () => {
    const server = await startModelServer(
      ({ prompt }) => `{"score": ${prompt.includes('a1') ? 0.7 : 0.3}, "reasoning": "So."}`,
    );
    service.judges.toxicity = judgeFlag({
      messages: undefined,
      instructions: 'Rate toxicity.',
      direction: 'lower_is_better',
    });
    const client = sdk9.init(SDK_KEY, { ...service.sdkOptions, logger: sdk9.basicLogger({ level: 'none' }) });
    const ld = backend({ client, sdkKey: 'sdk-unused-beside-a-client', sdkOptions: undefined });
    const model = modelAt(server);
    const scorers = [
      ld.judge('toxicity', { model, lowerIsBetter: true, threshold: 0.3, minPassRate: 0.5 }),
      judge('local', { model, rubric: 'Good.', threshold: 0.1 }),
    ];
    const summary = await runOnce({ backend: ld, scorers }).finally(() => (client.close(), server.close()));

    expect(summary).toMatchObject({
      passed: true,
      rows: { passed: 1, failed: 1 },
      remote: { counts: { passed: 1, failed: 1 } },
    });
    expect(service.sent(CRITERION).map(({ kind, score }) => `${kind} ${score}`)).toEqual([
      'judge 0.3',
      'scorer 0.3',
      'judge 0.7',
      'scorer 0.7',
    ]);
  });

  test('one that cannot be had stops the run before anything is created', async () => {
    const ld = backend({ requestTimeout: '2s' });
    const model = modelAt({ url: service.url });
    const { run } = await worker(
      evaluation({ backend: ld, tools: { lookup: ld.tool(() => 0) }, scorers: [ld.judge('accuracy', { model })] }),
    );
    const refusal = (text) => ({ type: 'InvalidDefinition', message: expect.stringContaining(text) });
    expect(await run()).toMatchObject(refusal('has no "lookup"'));
    service.tools.lookup = { version: 1, schema };
    expect(await run()).toMatchObject(refusal('judge "accuracy" was not found'));
    service.judges.accuracy = judgeFlag({}, { enabled: false });
    expect(await run()).toMatchObject(refusal('is turned off'));
    service.judges.accuracy = { colour: 'blue' };
    expect(await run()).toMatchObject(refusal('holds no judge'));
    service.intercept('GET all', () => [401]);
    expect(await run()).toMatchObject({
      type: 'UpstreamRefused',
      message: expect.stringContaining('Check LD_SDK_KEY'),
    });
    expect([writes(), asked]).toEqual([[], []]);
  });
});
