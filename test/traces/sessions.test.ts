import { describe, expect, test } from '@jest/globals';
import { readTrace } from '../../src/traces/read-trace';
import { placeInSessions, sessionMarkOf } from '../../src/traces/session-ids';
import { endsOf, SessionMerger } from '../../src/traces/sessions';
import { Transcript } from '../../src/traces/transcript';
import { seededRandom } from '../support/random';
import { genAi, says, span, tokens, traceId } from './fixtures';

const ROLES = { u: 'user', a: 'assistant', s: 'system', t: 'tool' };
/** Messages written as `u:Hi|a:Hello`. */
const chat = (text) => text.split('|').map((each) => ({ role: ROLES[each[0]], content: each.slice(2) }));

function traceOf(messages, more) {
  const input = messages.findLast(({ role }) => role === 'user').content;
  const output = messages.at(-1).role === 'assistant' ? messages.at(-1).content : null;
  return { input, output, messages, toolCalls: [], ...more };
}

function merge(traces) {
  const transcript = new Transcript();
  for (const trace of traces) transcript.add(typeof trace === 'string' ? traceOf(chat(trace)) : trace);
  return transcript;
}

describe('merging turns', () => {
  test('any chat comes back as it was, however much of its history each trace repeats', () => {
    for (let seed = 0; seed < 500; seed++) {
      const random = seededRandom(seed);
      const pick = (items) => items[Math.floor(random() * items.length)];
      // So few words that most messages are sent twice, and answered alike.
      const turns = Array.from({ length: 1 + Math.floor(random() * 12) }, () =>
        chat(`u:${pick(['yes', 'no', 'yes please'])}|${pick(['', 't:42|'])}a:${pick(['ok', 'sure'])}`),
      );
      const memory = pick([0, 1, 2, 5, Infinity, 'varying']);
      const [keepsTools, system] = [random() < 0.5, pick([[], chat('s:Be kind.')])];
      const traces = turns.map((turn, at) => {
        const kept = memory === 'varying' ? pick([0, 1, 3, Infinity]) : memory;
        const history = turns.slice(Math.max(0, at - kept), at).flat();
        return traceOf([...system, ...history.filter(({ role }) => keepsTools || role !== 'tool'), ...turn]);
      });
      // A turn whose trace is lost is still in the next one's history.
      const isLossy = memory === Infinity && keepsTools;
      const arrived = traces.filter((_, at) => !isLossy || at === turns.length - 1 || random() < 0.7);
      expect({ seed, messages: merge(arrived).messages }).toEqual({ seed, messages: [...system, ...turns.flat()] });
    }
  });

  test.each([
    ['a greeting', ['a:Hi|u:x|a:1', 'a:Hi|u:x|a:1|u:y|a:2'], 'a:Hi|u:x|a:1|u:y|a:2'],
    ['a system prompt that changes', ['s:9:00|u:x|a:1', 's:9:01|u:x|a:1|u:y|a:2'], 's:9:01|u:x|a:1|u:y|a:2'],
    ['replies that the history rewrites', ['u:x|a:1 [doc]', 'u:x|a:1|u:y|a:2'], 'u:x|a:1 [doc]|u:y|a:2'],
    ['two messages before a reply', ['u:x|a:1', 'u:x|a:1|u:y|u:y|a:2'], 'u:x|a:1|u:y|u:y|a:2'],
    ['examples in each prompt', ['u:e|a:E|u:x|a:1', 'u:e|a:E|u:x|a:1'], 'u:e|a:E|u:x|a:1|u:x|a:1'],
    ['a retried request', ['u:x|a:1', 'u:x|a:1|u:y', 'u:x|a:1|u:y|a:2'], 'u:x|a:1|u:y|a:2'],
    ['another answer', ['u:x|a:1', 'u:x|a:1|u:y|a:2', 'u:x|a:1|u:y|a:3'], 'u:x|a:1|u:y|a:2|a:3'],
    ['an edited message', ['u:x|a:1', 'u:x|a:1|u:y|a:2', 'u:x|a:1|u:z|a:3'], 'u:x|a:1|u:y|a:2|u:z|a:3'],
    ['a question seen only in its template', ['u:Q: x|a:1', 'u:x|a:1|u:Q: y|a:2'], 'u:Q: x|a:1|u:Q: y|a:2'],
  ])('%s', (_, traces, expected) => expect(merge(traces).messages).toEqual(chat(expected)));

  test("the user's own words and the answer that they saw go before the model's", () => {
    const traces = [
      traceOf(chat('u:Docs. Q: x|a:raw'), { input: 'x', output: '1' }),
      traceOf(chat('u:Docs. Q: x|a:raw|u:Docs. Q: x|a:2'), { input: 'x' }),
      { input: 'z', output: '3', messages: [], toolCalls: [] },
    ];
    expect(merge(traces).messages).toEqual(chat('u:x|a:1|u:x|a:2|u:z|a:3'));
  });
});

function session(traces) {
  const merger = new SessionMerger();
  for (const [at, attributes] of traces.entries()) merger.add(readTrace([span(1, attributes, { trace: at + 1 })]));
  return merger.finish('s', ['ids']).trace;
}

test('an agent whose every call is a trace has each turn and each tool call once', () => {
  const asks = (id) => ({ role: 'assistant', parts: [{ type: 'tool_call', id, name: 'look', arguments: { n: 1 } }] });
  const gets = (id) => ({ role: 'tool', parts: [{ type: 'tool_call_response', id, response: id }] });
  const first = [says('user', 'Where?'), asks('c1'), gets('c1')];
  const second = [...first, says('assistant', 'Here.'), says('user', 'Where?'), asks('c2'), gets('c2')];
  const tool = { 'gen_ai.tool.name': 'look', 'gen_ai.tool.call.arguments': '{"n":1}', 'gen_ai.tool.call.result': 'c2' };
  const { messages, toolCalls, toolLatenciesMs } = session([
    genAi('chat', first.slice(0, 1), [asks('c1')]),
    genAi('chat', first, 'Here.'),
    genAi('chat', second.slice(0, -2), [asks('c2')]),
    genAi('execute_tool', undefined, undefined, tool),
    genAi('chat', second, 'Still here.'),
  ]);
  const [question, call] = [chat('u:Where?'), { role: 'assistant', content: '[tool call] look({"n":1})' }];
  expect(messages).toEqual([question, call, chat('t:c1|a:Here.'), question, call, chat('t:c2|a:Still here.')].flat());
  expect(toolCalls).toEqual(['c1', 'c2'].map((result) => ({ name: 'look', arguments: { n: 1 }, result })));
  expect(toolLatenciesMs).toEqual([null, 1]);
});

test('a session has the last exchange that was answered, and the sums of its turns', () => {
  expect(
    session([
      genAi('chat', 'x', '1', { ...tokens(10, 1), plan: 'free' }),
      { 'url.path': '/help', 'user.id': 'u' },
      genAi('chat', 'y', '2', { ...tokens(20, 2), plan: 'paid' }),
      genAi('chat', 'z'),
    ]),
  ).toMatchObject({
    traceId: traceId(3),
    userId: 'u',
    input: 'y',
    output: '2',
    messages: chat('u:x|a:1|u:y|a:2|u:z'),
    usage: { inputTokens: 30, outputTokens: 3 },
    latencyMs: 3,
    attributes: { plan: 'paid', 'url.path': '/help' },
  });
});

test('a session with too much text is refused, and repeated history does not count', () => {
  const long = 'x'.repeat(2 ** 20);
  const history = [says('user', long), says('assistant', 'ok')];
  const repeating = Array.from({ length: 9 }, (_, n) => genAi('chat', [...history, says('user', `q${n}`)], 'ok'));
  expect(session(repeating).messages).toHaveLength(20);
  expect(() => session(Array(9).fill(genAi('chat', long, 'ok')))).toThrow('more than 8 MiB of text');
});

test('a session ends with each silence, and once a day without one', () => {
  const HOUR = 3_600_000;
  const ends = (hours, now = 1000) =>
    endsOf(
      hours.map((hour) => ({ sessionId: 's', lastStartMs: hour * HOUR })),
      HOUR,
      now * HOUR,
    ).map((end) => end / HOUR);
  expect(ends([0, 0.5, 1.25, 2.25, 9])).toEqual([1.25, 2.25, 9]);
  expect(ends([0, 0.5], 1.25)).toEqual([]);
  expect(ends(Array.from({ length: 101 }, (_, n) => n / 2))).toEqual([24, 48, 50]);
});

test('a trace is in one session, and an id that could be no key is none', () => {
  const place = (...spans) => placeInSessions(spans.map((each) => ({ ...each, ...sessionMarkOf(each) })))[0].sessionId;
  const thread = (id) => ({ 'gen_ai.conversation.id': id });
  expect(place(span(1, thread('thread')), span(2, { 'session.id': 7 }))).toBe('7');
  expect(place(span(3, thread('inner')), span(2, thread('outer')), span(1))).toBe('outer');
  expect(place(span(1, { 'mlflow.spanType': '"LLM"', 'mlflow.trace.session': '"quoted"' }))).toBe('quoted');
  for (const id of ['', 'a\0', '\ud800', 'x'.repeat(257)]) expect(place(span(1, thread(id)))).toBeNull();
});
