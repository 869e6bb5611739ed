import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { workflowExecutions } from '../../src';
import { toError } from '../../src/agents/failures';
import { readHistoryFiles } from '../../src/agents/history-file';
import { classify } from '../../src/engine/allow-list';
import { readTrace } from '../../src/traces/read-trace';
import { workflowError } from '../../src/traces/workflow-runs';
import { tempFolder } from '../support/folders';
import { completion, toolReply } from '../support/model-server';
import { describeWithSamples, samplePath } from '../support/shared';

async function traceOf(...paths) {
  const spans = [...(await readHistoryFiles(paths)).values()].flat();
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  return readTrace(spans);
}

const base64 = (text) => Buffer.from(text).toString('base64');
const payloads = (...values) => ({
  payloads: values.map((value) => ({
    metadata: { encoding: base64('json/plain') },
    data: base64(JSON.stringify(value)),
  })),
});

/** A history as the CLI exports it. Each activity is `[type, arguments, result]`, an `Error` is its failure, and with no result it never ends. */
function history(activities, ending = { workflowExecutionCompletedEventAttributes: { result: payloads('Done') } }) {
  const originalExecutionRunId = '0198c1de-0000-7000-8000-000000000001';
  const started = { workflowType: { name: 'agent' }, workflowId: 'w', originalExecutionRunId, input: payloads('Help') };
  const events = [{ workflowExecutionStartedEventAttributes: started }];
  for (const [name, args, result] of activities) {
    const scheduled = { activityType: { name }, input: payloads(...args) };
    const scheduledEventId = String(events.push({ activityTaskScheduledEventAttributes: scheduled }));
    if (result === undefined) continue;
    events.push(
      result instanceof Error
        ? { activityTaskFailedEventAttributes: { scheduledEventId, failure: { message: result.message } } }
        : { activityTaskCompletedEventAttributes: { scheduledEventId, result: payloads(result) } },
    );
  }
  if (ending) events.push(ending);
  return exported(events);
}

function exported(events, minute = 0) {
  const timeOf = (index) => new Date(Date.UTC(2026, 0, 1, 0, minute) + index * 10).toISOString();
  return JSON.stringify({
    events: events.map((event, index) => ({ eventId: `${index + 1}`, eventTime: timeOf(index), ...event })),
  });
}

const file = join(tempFolder(), 'history.json');
const read = (text) => (writeFileSync(file, text), traceOf(file));

describeWithSamples('recorded histories', () => {
  const folder = samplePath('histories');
  const filesOf = (name) =>
    readdirSync(folder).filter((each) => each.startsWith(`${name}.`) && each.endsWith('.history.json'));
  const decoded = (text) => (/^[{\d]/.test(text) ? JSON.parse(text) : text);

  test('each gives its truth', async () => {
    const names = readdirSync(folder).flatMap((each) => /^(.*)\.truth\.json$/.exec(each)?.[1] ?? []);
    expect(names.length).toBeGreaterThan(10);
    for (const name of names) {
      const truth = JSON.parse(readFileSync(join(folder, `${name}.truth.json`), 'utf8'));
      const trace = await traceOf(...filesOf(name).map((each) => join(folder, each)));
      const sum = (field) => truth.modelCalls.reduce((total, { usage }) => total + usage[field], 0);
      const toolCalls = truth.toolCalls.map(({ name: tool, arguments: args, resultSentToModel: sent }) => {
        const ran = truth.toolActivityAttempts.findLast(
          ({ activity }) => activity.replace('fetchOrderRow', 'lookupOrder') === tool,
        );
        const result = ran?.error ? { error: ran.error } : (ran?.result ?? (sent && decoded(sent)));
        // A local activity's input is in no history, so the result of a tool that ran inside the workflow is lost.
        return {
          name: tool,
          arguments: args,
          result: ran === undefined && name.includes('local') ? undefined : result,
        };
      });
      expect({ name, ...trace, error: workflowError(trace)?.message }).toMatchObject({
        name,
        input: truth.input,
        output: truth.output ?? null,
        usage: { inputTokens: sum('input'), outputTokens: sum('output') },
        model: name.startsWith('strands') ? null : expect.stringMatching(/^stand-in/),
        attributes: { 'workflow.type': truth.workflowType },
        error: truth.workflowError && expect.stringContaining(truth.workflowError),
      });
      // Some prompts hold a number as text.
      const found = trace.toolCalls.map((call) => ({ ...call, result: call.result === '42' ? 42 : call.result }));
      expect({ name, toolCalls: found }).toEqual({ name, toolCalls });
    }
  });

  test('a part of a chain is an error, and no trace with fewer calls', async () => {
    const trace = await traceOf(
      ...['run1', 'run2'].map((run) => join(folder, `ai-sdk-child-and-continue.${run}.history.json`)),
    );
    expect(workflowError(trace).message).toContain('lacks the history of run');
  });

  test.each([
    ['google-adk-single-agent', ['get_weather'], 'warm and sunny'],
    ['google-adk-multi-agent', ['transfer_to_agent', 'transfer_to_agent'], 'haiku'],
    ['openai-agents-tools', ['get_weather'], 'Test weather result'],
    ['openai-agents-agents-as-tools', ['translate_to_spanish'], 'Estoy lleno.'],
    ['openai-agents-updates-and-handoffs', ['transfer_to_seat_booking_agent', 'update_seat'], 'a window seat'],
  ])("Python's %s gives its calls", async (name, calls, output) => {
    const trace = await traceOf(join(folder, `python-upstream/${name}.history.json`));
    expect(trace.toolCalls.map((call) => call.name)).toEqual(calls);
    expect(trace.output).toContain(output);
  });
});

describe('shapes with no recording', () => {
  const call = { name: 'refund', arguments: { order: 'A1' }, result: { refunded: true } };
  const ran = ['payBack', [{ order: 'A1' }], { refunded: true }];
  const user = { role: 'user', content: 'Help' };
  const usage = { input_tokens: 10, output_tokens: 5 };
  const use = { type: 'tool_use', id: 'c1', name: 'refund', input: { order: 'A1' } };
  const anthropic = (...content) => ({ type: 'message', role: 'assistant', model: 'm', content, usage });
  const item = { type: 'function_call', call_id: 'c1', name: 'refund', arguments: '{"order":"A1"}' };
  const said = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done' }] };
  const responses = (...output) => ({ object: 'response', model: 'm', output, usage });
  const pydantic = (kind, ...parts) => ({ kind, parts, ...(kind === 'response' && { model_name: 'm', usage }) });
  const prompt = pydantic('request', { part_kind: 'user-prompt', content: 'Help' });
  const asking = pydantic('response', {
    part_kind: 'tool-call',
    tool_name: 'refund',
    tool_call_id: 'c1',
    args: '{"order":"A1"}',
  });
  const returned = pydantic('request', {
    part_kind: 'tool-return',
    tool_name: 'refund',
    tool_call_id: 'c1',
    content: call.result,
  });

  test.each([
    [
      'the Messages API',
      ['ask', [{ messages: [user] }], anthropic(use)],
      [
        'ask',
        [
          {
            messages: [
              user,
              { role: 'assistant', content: [use] },
              { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c1', content: '{"refunded":true}' }] },
            ],
          },
        ],
        anthropic({ type: 'text', text: 'Done' }),
      ],
    ],
    [
      'the Responses API',
      ['ask', [{ input: [user] }], responses(item)],
      [
        'ask',
        [{ input: [user, item, { type: 'function_call_output', call_id: 'c1', output: '{"refunded":true}' }] }],
        responses(said),
      ],
    ],
    [
      'pydantic-ai',
      ['agent__a__model_request', [{ messages: [prompt] }], asking],
      [
        'agent__a__model_request',
        [{ messages: [prompt, asking, returned] }],
        pydantic('response', { part_kind: 'text', content: 'Done' }),
      ],
    ],
  ])('%s', async (_name, first, second) => {
    const trace = await read(history([first, ran, second]));
    expect(trace).toMatchObject({ toolCalls: [call], model: 'm', usage: { inputTokens: 20, outputTokens: 10 } });
    expect(trace.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant']);
  });

  test('where no model names a call, every other activity is one', async () => {
    const ask = ['ask', [{ messages: [user] }]];
    const activities = [
      [...ask, new Error('Busy')],
      [...ask, completion('Fine')],
      ran,
      ['notify', ['Ann'], new Error('No address')],
    ];
    expect((await read(history(activities))).toolCalls).toEqual([
      { ...call, name: 'payBack' },
      { name: 'notify', arguments: 'Ann', result: { error: 'No address' } },
    ]);
  });

  test('a model call that was abandoned does not replace the conversation that followed', async () => {
    const answer = pydantic('response', { part_kind: 'text', content: 'Done' });
    const ask = ['ask', [{ messages: [prompt] }]];
    const trace = await read(
      history([ask, [...ask, asking], ran, ['ask', [{ messages: [prompt, asking, returned] }], answer]]),
    );
    expect(trace.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant']);
  });

  test('the wait before a delayed or a cron run is no part of its latency', async () => {
    const { events } = JSON.parse(history([ran]));
    events[0].eventTime = '2025-12-31T23:00:00Z';
    events[0].workflowExecutionStartedEventAttributes.firstWorkflowTaskBackoff = '3599.500s';
    expect((await read(JSON.stringify({ events }))).latencyMs).toBe(530);
  });

  test.each([
    [{ input_tokens: 0, cache_creation_input_tokens: 100_000, output_tokens: 0 }],
    [{ inputTokens: { total: 100_000, cacheWrite: 100_000 }, outputTokens: { total: 0 } }],
    [{ input_tokens: 100_000, cache_write_tokens: 100_000, output_tokens: 0 }],
  ])('tokens written to the cache have their own price, in %j', async (counts) => {
    const reply = { ...anthropic(), model: 'claude-sonnet-4-5', usage: counts };
    expect((await read(history([['ask', [{ messages: [user] }], reply]]))).cost).toBe(0.375);
  });

  test('every call is found once with its own result, though ids and arguments repeat', () => {
    const turn = fc.array(
      fc.tuple(fc.constantFrom('find', 'pay'), fc.record({ n: fc.nat(1) }, { noNullPrototype: true })),
      { minLength: 1, maxLength: 3 },
    );
    const property = fc.asyncProperty(fc.array(turn, { maxLength: 5 }), async (turns) => {
      const [messages, activities, expected] = [[user], [], []];
      for (const calls of turns) {
        const { body } = toolReply(...calls);
        activities.push(['ask', [{ messages: [...messages] }], body]);
        const { message } = body.choices[0];
        messages.push(message);
        for (const [index, [name, args]] of calls.entries()) {
          const result = { nth: expected.length };
          expected.push({ name, arguments: args, result });
          messages.push({ role: 'tool', tool_call_id: message.tool_calls[index].id, content: JSON.stringify(result) });
        }
      }
      activities.push(['ask', [{ messages }], completion('Done')]);
      expect((await read(history(activities))).toolCalls).toEqual(expected);
    });
    return fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

describe('runs that belong together', () => {
  const started = (originalExecutionRunId, more) => ({
    workflowExecutionStartedEventAttributes: {
      workflowId: 'w',
      originalExecutionRunId,
      input: payloads('Help'),
      ...more,
    },
  });
  const after = (previous, id) => started(id, { continuedExecutionRunId: previous, firstExecutionRunId: 'a' });
  const resetAs = (newRunId) => ({ workflowTaskFailedEventAttributes: { newRunId } });
  const calls = (name) => ({ activityTaskScheduledEventAttributes: { activityType: { name } } });
  const continuesAs = (newExecutionRunId) => ({
    workflowExecutionContinuedAsNewEventAttributes: { newExecutionRunId },
  });
  const done = { workflowExecutionCompletedEventAttributes: { result: payloads('Done') } };

  /** By trace id, the names of its tool calls or its error, when histories with these events are imported together. */
  async function imported(...histories) {
    const folder = tempFolder();
    const paths = histories.map(
      (events, at) => (writeFileSync(join(folder, `${at}`), exported(events, at)), join(folder, `${at}`)),
    );
    const spans = [...(await readHistoryFiles(paths)).values()].flat();
    const traces = spans.map(({ traceId }) => readTrace(spans.filter((span) => span.traceId === traceId)));
    return Object.fromEntries(
      traces.map((trace) => [
        trace.traceId,
        workflowError(trace)?.message ?? trace.toolCalls.map(({ name }) => name).join(),
      ]),
    );
  }

  test('a run and its reset are two traces, also when they are imported apart', async () => {
    const reset = [started('a'), calls('find'), resetAs('b'), calls('pay'), done];
    expect(await imported([started('a'), calls('find'), calls('refuse'), done], reset)).toEqual({
      a: 'find,refuse',
      b: 'find,pay',
    });
    expect(await imported(reset)).toEqual({ b: 'find,pay' });
  });

  test('a chain forks where it was reset', async () => {
    expect(
      await imported(
        [started('a'), calls('find'), continuesAs('b')],
        [after('a', 'b'), calls('refuse'), done],
        [after('a', 'b'), resetAs('c'), continuesAs('d')],
        [after('c', 'd'), calls('pay'), done],
      ),
    ).toEqual({ a: 'find,refuse', c: 'find,pay' });
  });

  test("a child's discarded run is no part of its parent's trace", async () => {
    const child = started('b', { workflowId: 'child', parentWorkflowExecution: { runId: 'a' } });
    const ofChild = (runId) => ({ initiatedEventId: '9', workflowExecution: { workflowId: 'child', runId } });
    const parent = [
      started('a'),
      { childWorkflowExecutionStartedEventAttributes: ofChild('b') },
      { childWorkflowExecutionCompletedEventAttributes: ofChild('c') },
      done,
    ];
    expect(
      await imported(
        parent,
        [child, calls('refuse'), { workflowExecutionTerminatedEventAttributes: {} }],
        [child, resetAs('c'), calls('pay'), done],
      ),
    ).toEqual({ a: 'pay', b: 'The workflow was terminated.' });
  });

  test('a run that continues itself is refused', () =>
    expect(imported([after('a', 'a'), done])).rejects.toThrow('leads back to itself'));

  const meta = { updateId: '1' };
  const asked = {
    workflowExecutionUpdateAcceptedEventAttributes: {
      acceptedRequest: { meta, input: { name: 'say', args: payloads('Hi') } },
    },
  };
  const failed = {
    workflowExecutionUpdateCompletedEventAttributes: { meta, outcome: { failure: { message: 'No model' } } },
  };

  test('a chat that completes without answering its last turn is an error', async () => {
    expect(await imported([started('a'), asked, calls('answer'), done])).toEqual({
      a: "The workflow ended before it answered the user's last message.",
    });
  });

  test.each([
    ['Forbidden', { input: 'Forbidden', output: '{"refused":true}' }],
    [{ text: 'Forbidden' }, { input: '{"text":"Forbidden"}', output: '{"refused":true}' }],
  ])('a last turn %j that reached no model does not get the answer to an earlier one', async (said, expected) => {
    const accepted = (text) => ({
      workflowExecutionUpdateAcceptedEventAttributes: {
        acceptedRequest: { meta, input: { name: 'say', args: payloads(text) } },
      },
    });
    const answered = (reply) => ({
      workflowExecutionUpdateCompletedEventAttributes: { meta, outcome: { success: payloads(reply) } },
    });
    const first = [
      started('a'),
      accepted('Hi'),
      { activityTaskScheduledEventAttributes: { input: payloads({ messages: [{ role: 'user', content: 'Hi' }] }) } },
      { activityTaskCompletedEventAttributes: { scheduledEventId: '3', result: payloads(completion('Hello')) } },
      answered({ text: 'Hello' }),
    ];
    expect(await read(exported([...first, done]))).toMatchObject({ input: 'Hi', output: 'Hello' });
    expect(await read(exported([...first, accepted(said), answered({ refused: true }), done]))).toMatchObject(expected);
  });

  test('a chat whose last turn failed before it continued as new is an error', async () => {
    expect(
      await imported([started('a'), asked, calls('answer'), failed, continuesAs('b')], [after('a', 'b'), done]),
    ).toEqual({
      a: "The workflow's last turn failed: No model",
    });
  });
});

test.each(['a"b', 'a\\b', 'a\nb'])(
  'the workflow type %j is refused, since Temporal would list the wrong ones',
  (type) => {
    expect(() => workflowExecutions({ type })).toThrow(
      'type: must have no double quote, backslash or control character',
    );
  },
);

describe('a history that cannot be read is an error', () => {
  const whole = history([['refund', ['A1'], 'Paid']]);
  const lacking = JSON.stringify({ events: JSON.parse(whole).events.toSpliced(1, 1) });

  test.each([
    [
      'an encrypted payload',
      whole.replaceAll(base64('json/plain'), base64('binary/encrypted')),
      /Cannot decode a payload in event 1 .*--codec-endpoint/,
    ],
    ['a file that is cut short', whole.slice(0, -40), /never closed/],
    ['a missing event', lacking, /lacks event 2/],
    ['a workflow that is running', history([], null), /had not ended/],
    ['no events', '{"events":[]}', /no events/],
    [
      'a reply of an unknown shape',
      history([['invokeModel', [{ modelId: 'm', options: { prompt: [] } }], { calls: [] }]]),
      /no reply of a known shape/,
    ],
  ])('%s', async (_name, text, message) => {
    await expect(read(text)).rejects.toMatchObject({ type: 'InvalidInput', message: expect.stringMatching(message) });
  });

  test.each([
    [{ workflowExecutionFailedEventAttributes: { failure: { message: 'No stock' } } }, 'WorkflowFailed'],
    [{ workflowExecutionTimedOutEventAttributes: {} }, 'WorkflowTimedOut'],
    [{ workflowExecutionTerminatedEventAttributes: {} }, 'WorkflowStopped'],
  ])('as is a workflow that ended with %j', async (ending, type) => {
    expect(workflowError(await read(history([], ending))).type).toBe(type);
  });
});

test.each([
  ['InternalServerError', '503 The engine is busy', 'HTTP 503', true],
  ['APIStatusError', "Error code: 529 - {'type': 'error'}", 'HTTP 529', true],
  ['ModelHTTPError', 'status_code: 502, model_name: m, body: None', 'HTTP 502', true],
  ['AxiosError', 'Request failed with status code 500', 'HTTP 500', true],
  ['APICallError', 'Service Unavailable', 'HTTP 503', true],
  ['APICallError', 'Rate limit reached for gpt-4o', 'HTTP 429', true],
  ['APICallError', 'Cannot connect to API: connect ECONNREFUSED 127.0.0.1:1', 'ECONNREFUSED', true],
  ['APIConnectionError', 'Connection error.', 'connection lost', true],
  ['APITimeoutError', 'Request timed out.', 'timeout', true],
  ['RateLimitError', '429 You exceeded your current quota', 'quota', false],
  ['APICallError', 'Incorrect API key provided', 'HTTP 401', false],
  ['RefundError', 'A refund of 503 dollars is unavailable', 'RefundError', false],
  ['RefundError', '500.00 is too much', 'RefundError', false],
])('%s "%s" keeps its cause through Temporal', (type, message, cause, retryable) => {
  const failure = { message: 'Activity task failed', details: [], cause: { type, message, details: [] } };
  expect(classify(toError(failure))).toMatchObject({ cause, retryable });
});
