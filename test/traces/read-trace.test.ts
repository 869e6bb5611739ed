import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { findJsonProblem } from '../../src/text/json';
import { isJudgeTrace, missingContent, readTrace } from '../../src/traces/read-trace';
import { JUDGE_MARK } from '../../src/traces/trace';
import { genAi, says, span, tokens } from './fixtures';

const calls = (id, name) => ({ role: 'assistant', parts: [{ type: 'tool_call', id, name, arguments: {} }] });
const tool = (name, id) => ({
  'gen_ai.operation.name': 'execute_tool',
  'gen_ai.tool.name': name,
  'gen_ai.tool.call.id': id,
});

describe('input and output', () => {
  test('are the outermost when an agent asks another', () => {
    const trace = readTrace([
      span(1, { 'http.route': '/chat' }, { from: 0, to: 100 }),
      span(2, genAi('invoke_agent'), { parent: 1, from: 1, to: 99 }),
      span(3, genAi('chat', 'Plan a trip', [calls('c1', 'ferries')], tokens(1, 1)), { parent: 2, from: 2, to: 10 }),
      span(4, tool('ferries', 'c1'), { parent: 2, from: 11, to: 50 }),
      span(5, genAi('invoke_agent', 'Find a ferry', '08:00', tokens(10, 10)), { parent: 4, from: 12, to: 49 }),
      span(6, genAi('chat', 'Find a ferry', '08:00', tokens(10, 10)), { parent: 5, from: 13, to: 48 }),
      span(7, genAi('chat', 'Plan a trip', 'Sail at eight.', tokens(100, 100)), { parent: 2, from: 51, to: 98 }),
    ]);
    expect(trace).toMatchObject({
      input: 'Plan a trip',
      output: 'Sail at eight.',
      usage: { inputTokens: 111, outputTokens: 111 },
      toolCalls: [{ name: 'ferries' }],
      attributes: { 'http.route': '/chat', 'service.name': 'harbour' },
    });
  });

  test('stay the outermost when an inner span has lost its parent', () => {
    const outer = span(1, genAi('invoke_agent', 'Outer?', 'Outer.'), { from: 0, to: 100 });
    const orphan = span(2, genAi('chat', 'Inner?', 'Inner.'), { parent: 99, from: 10, to: 90 });
    expect(readTrace([orphan, outer])).toMatchObject({ input: 'Outer?', output: 'Outer.' });
  });

  test('are the last turn of a conversation, without the tool calls of earlier turns', () => {
    const history = [says('user', 'One?'), calls('old', 'tides'), says('assistant', 'One.'), says('user', 'Two?')];
    const trace = readTrace([span(1, genAi('chat', history, 'Two.', { 'gen_ai.system_instructions': 'Be brief.' }))]);
    expect(trace).toMatchObject({ input: 'Two?', output: 'Two.', toolCalls: [] });
    expect(trace.messages.map(({ content }) => content)).toEqual(['Be brief.', 'One?', 'One.', 'Two?', 'Two.']);
  });

  test('are the first question and the last answer of a pipeline', () => {
    const stages = [span(1, genAi('chat', 'Why?', 'A draft.')), span(2, genAi('chat', 'Polish: A draft.', 'Done.'))];
    expect(readTrace(stages)).toMatchObject({ input: 'Why?', output: 'Done.' });
  });

  test('keep JSON that is the answer itself as text', () => {
    expect(readTrace([span(1, genAi('chat', 'List', '[{"text":"a"}]'))]).output).toBe('[{"text":"a"}]');
  });
});

describe('missing content', () => {
  const whole = genAi('chat', 'A question', 'An answer');
  const redacted = { 'openinference.span.kind': 'CHAIN', 'input.value': '__REDACTED__', 'output.value': 'Yes' };
  const cut = { ...whole, 'gen_ai.output.messages': whole['gen_ai.output.messages'].slice(0, -9) };

  test.each([
    ['not recorded', [span(1, genAi('chat', null, null, tokens(5, 2)))], 'no input or output:'],
    ['redacted', [span(1, redacted)], 'no input:'],
    ['cut short', [span(1, cut)], 'no output:'],
    ['lost when the last call failed', [span(1, whole), span(5, genAi('chat', 'A question'))], 'no output:'],
    ['absent with the spans', [], 'no input or output:'],
  ])('has a reason when it was %s', (_how, spans, reason) => {
    expect(missingContent(readTrace(spans))).toContain(reason);
  });

  test('has none for a whole trace', () => {
    expect(missingContent(readTrace([span(1, whole)]))).toBeUndefined();
  });
});

describe('usage', () => {
  test('is null when no span has it, and leaves embeddings out', () => {
    expect(readTrace([span(1, genAi('embeddings', null, null, tokens(9, 0)))])).toMatchObject({
      usage: null,
      model: null,
    });
  });

  test('counts each call once, however many layers repeat it', () => {
    const call = fc.record({ input: fc.integer({ min: 1, max: 9999 }), layers: fc.integer({ min: 1, max: 3 }) });
    fc.assert(
      fc.property(fc.array(call, { minLength: 1, maxLength: 6 }), (made) => {
        const total = made.reduce((sum, { input }) => sum + input, 0);
        const spans = [span(1, genAi('invoke_agent', null, null, tokens(total, made.length)))];
        for (const { input, layers } of made) {
          for (let layer = 0; layer < layers; layer++) {
            const parent = layer === 0 ? 1 : spans.length;
            spans.push(span(spans.length + 1, genAi('chat', null, null, tokens(input, 1)), { parent }));
          }
        }
        expect(readTrace(spans).usage).toEqual({ inputTokens: total, outputTokens: made.length });
      }),
      { seed: 4 },
    );
  });
});

describe('a judge call', () => {
  const judged = genAi('chat', [says('system', `${JUDGE_MARK} Grade this.`), says('user', 'Text')], '{"score":1}');

  test('is told by its instructions, also when they are cut short, or by evaluator.name', () => {
    const cut = { 'gen_ai.input.messages': judged['gen_ai.input.messages'].slice(0, 90) };
    for (const attributes of [judged, cut, { 'evaluator.name': 'helpful' }]) {
      expect(isJudgeTrace([span(1), span(2, attributes)])).toBe(true);
    }
  });

  test('is not a user who quotes them', () => {
    expect(isJudgeTrace([span(1, genAi('chat', JUDGE_MARK, 'Am I?'))])).toBe(false);
  });
});

test('a chain of spans longer than the stack is read', () => {
  const chain = Array.from({ length: 15_000 }, (_, n) => span(n + 2, {}, { parent: n + 1 }));
  expect(readTrace([span(1, genAi('chat', 'Q', 'A')), ...chain]).output).toBe('A');
});

test('any values under the known names, in any tree or cycle, give a trace that JSON can hold', () => {
  const fields = fc.constantFrom(
    'role',
    'parts',
    'content',
    'type',
    'text',
    'tool_calls',
    'contents',
    'messages',
    'id',
  );
  const words = fc.constantFrom('chat', 'user', 'tool', 'tool_call', 'execute_tool', 'LLM', 'CHAIN', 'ai.toolCall');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      words,
      fc.jsonValue({ maxDepth: 1 }),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(fields, tie('value'), { maxKeys: 4 }),
      tie('value').map((inner) => JSON.stringify(inner)),
    ),
  }));
  const names = fc.constantFrom(
    ...['gen_ai.operation.name', 'gen_ai.input.messages', 'gen_ai.output.messages', 'gen_ai.usage.input_tokens'],
    ...['gen_ai.prompt.0.content', 'gen_ai.retrieval.documents', 'traceloop.span.kind', 'openinference.span.kind'],
    ...['input.value', 'output.value', 'ai.operationId', 'ai.prompt', 'ai.response.toolCalls'],
    ...['gcp.vertex.agent.llm_request', 'gcp.vertex.agent.llm_response'],
  );
  const events = fc.array(fc.record({ name: fc.constantFrom('gen_ai.choice', 'gen_ai.user.message'), body: value }), {
    maxLength: 2,
  });
  const anySpan = fc.record({ attributes: fc.dictionary(names, value), parent: fc.nat(5), events });
  fc.assert(
    fc.property(fc.array(anySpan, { maxLength: 5 }), (made) => {
      const spans = made.map(({ attributes, ...options }, n) => span(n + 1, attributes, options));
      const trace = readTrace(spans);
      expect(findJsonProblem(trace, 'trace')).toBeUndefined();
      expect(readTrace(spans.toReversed())).toEqual(trace);
    }),
    { seed: 4, numRuns: 150 },
  );
});
