import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { importTraceFile } from '../../src/traces/import-file';
import { isJudgeTrace, missingContent, readTrace } from '../../src/traces/read-trace';
import { describeWithSamples, samplePath } from '../support/shared';
import { scratch } from './fixtures';

const { openSpans } = scratch();
const dump = (name) => JSON.parse(readFileSync(samplePath(`traces/${name}`), 'utf8'));

async function imported(name, id, count) {
  const { spans } = await openSpans();
  expect(await importTraceFile(samplePath(`traces/${name}`), spans)).toMatchObject({ spans: count, traces: 1 });
  const stored = await spans.read(id);
  expect(isJudgeTrace(stored)).toBe(false);
  return { stored, trace: readTrace(stored) };
}

describeWithSamples('real traces', () => {
  test('OTel GenAI from Pydantic AI', () => {
    const spans = dump('genai-pydantic-ai.spans.json').map((span) => ({
      traceId: span.trace_id,
      spanId: span.span_id,
      parentSpanId: span.parent_span_id,
      name: span.name,
      startMs: span.start_time / 1e6,
      endMs: span.end_time / 1e6,
      attributes: span.attributes,
    }));
    expect(readTrace(spans)).toMatchObject({
      traceId: '25664b7144ee8f957a50b6ff74dfa337',
      input: "What's the weather like in Seattle right now?",
      output: 'The current weather in Seattle is 62°F and cloudy with light rain. Pretty typical Seattle weather!',
      toolCalls: [{ name: 'get_weather', arguments: { city: 'Seattle' }, result: '62°F, cloudy with light rain' }],
      model: 'us.anthropic.claude-sonnet-4-5-20250929-v1:0',
      usage: { inputTokens: 1251, outputTokens: 78 },
    });
  });

  test('OpenLLMetry inside Google ADK, from Tempo', async () => {
    const { stored, trace } = await imported('openllmetry.tempo.json', 'dd547580319ab0312cee07f1def50dad', 86);
    expect(trace).toMatchObject({
      input: 'list all helm releases\n',
      output: stored.find(({ spanId }) => spanId === '2373d7ea8819e064').attributes['gen_ai.completion.0.content'],
      toolCalls: [{ name: 'helm_list_releases' }],
      model: 'gpt-4.1-mini-2025-04-14',
      usage: { inputTokens: 4648, outputTokens: 129 },
    });
    expect(trace.output).toMatch(/^There are two Helm releases currently deployed:/);
    const response = stored.map(({ attributes }) => attributes['gcp.vertex.agent.tool_response']).find(Boolean);
    expect(trace.toolCalls).toEqual([{ name: 'helm_list_releases', arguments: {}, result: JSON.parse(response) }]);
  });

  test('OpenLLMetry with the older token names, from Jaeger', async () => {
    const { trace } = await imported('openllmetry.jaeger.json', 'bc07807133692d12e4268dc007ef9a19', 72);
    expect(trace).toMatchObject({
      input: 'get me all the Helm releases',
      output:
        'To help you effectively, could you please specify the namespace in your Kubernetes cluster where you want me ' +
        'to list all Helm releases? If you want to list releases from all namespaces, please let me know as well.',
      toolCalls: [],
      model: 'gpt-4.1-mini-2025-04-14',
      usage: { inputTokens: 1822, outputTokens: 43 },
      service: 'helm_agent',
    });
  });

  test('OpenInference from a LangChain RAG chain', async () => {
    const { trace } = await imported('openinference-rag.otlp.json', 'b47d761fe79be88aee41342cdd527268', 18);
    expect(trace).toMatchObject({
      input: "what was meta's revenue in Q4 2023",
      output: "Meta Platforms Inc.'s revenue in Q4 2023 was $40.1 billion.",
      toolCalls: [],
      model: 'gpt-3.5-turbo',
      usage: { inputTokens: 629, outputTokens: 19 },
    });
    expect(trace.documents).toHaveLength(3);
  });

  test('Vercel AI SDK 6', () => {
    const millis = ([seconds, nanos]) => seconds * 1000 + nanos / 1e6;
    const traces = dump('vercel-ai-v6.spans.json').map(({ name, spanContext, attributes, startTime, endTime }) =>
      readTrace([{ ...spanContext, name, attributes, startMs: millis(startTime), endMs: millis(endTime) }]),
    );
    const byId = (id) => traces.find(({ traceId }) => traceId === id);
    const call = {
      input: 'And what is 3 + 3?',
      output: '3 + 3 equals 6.',
      toolCalls: [],
      usage: { inputTokens: 50, outputTokens: 9 },
    };
    expect(byId('673a889f59126f8b4c90dce5a1f99368')).toMatchObject({ ...call, model: 'gpt-4o-mini' });
    expect(byId('edff2fc5854be6170e8cccccec0c82cf')).toMatchObject({ ...call, model: 'gpt-4o-mini-2024-07-18' });
    expect(traces).toHaveLength(10);
    expect(traces.filter(missingContent)).toHaveLength(2);
  });
});
