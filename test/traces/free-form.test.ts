import { describe, expect, test } from '@jest/globals';
import { missingContent, readTrace } from '../../src/traces/read-trace';
import { genAi, span, spanId, tokens } from './fixtures';

const [QUESTION, ANSWER] = ['When is high tide?', 'At 14:05.'];
const EXCHANGE = { input: QUESTION, output: ANSWER };
const json = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
const user = { role: 'user', content: QUESTION };
const assistant = { role: 'assistant', content: ANSWER };
const langChain = (type, kwargs) => ({ lc: 1, type: 'constructor', id: ['langchain', 'messages', type], kwargs });

const langfuse = (type, input, output, more = {}) => ({
  'langfuse.observation.type': type,
  'langfuse.observation.input': json(input),
  'langfuse.observation.output': json(output),
  ...more,
});
const plain = (input, output) => ({ 'gen_ai.prompt': json(input), 'gen_ai.completion': json(output) });
const langSmith = (kind, input, output, more = {}) => ({
  'langsmith.span.kind': kind,
  ...plain(input, output),
  ...more,
});
const chain = (input, output) => ({
  'openinference.span.kind': 'CHAIN',
  'input.value': json(input),
  'output.value': json(output),
});

describe.each([
  ['Langfuse', (input, output) => langfuse('generation', input, output)],
  ['LangSmith', (input, output) => langSmith('llm', input, output)],
  ['a plain prompt', plain],
])('a model call in %s', (_name, call) => {
  test.each([
    ['text', QUESTION, ANSWER],
    ['messages', [{ role: 'system', content: 'Be brief.' }, user], [assistant]],
    ['Chat Completions', { messages: [user] }, { choices: [{ message: assistant }] }],
    [
      'Responses',
      { input: [user, { type: 'web_search_call' }] },
      { output: [{ type: 'reasoning' }, { type: 'message', content: [{ type: 'output_text', text: ANSWER }] }] },
    ],
    [
      'Anthropic',
      { system: 'Be brief.', messages: [user] },
      { ...assistant, content: [{ type: 'text', text: ANSWER }] },
    ],
    [
      'Gemini',
      { contents: [{ role: 'user', parts: [{ text: QUESTION }] }] },
      { candidates: [{ content: { role: 'model', parts: [{ text: ANSWER }] } }] },
    ],
    [
      'LangChain',
      { messages: [[langChain('HumanMessage', { content: QUESTION })]] },
      { generations: [[{ message: langChain('AIMessageChunk', { content: ANSWER }) }]] },
    ],
    ['a completion', { prompts: [QUESTION] }, { generations: [[{ text: ANSWER }]] }],
  ])('is read from %s, and stays out of the attributes', (_form, input, output) => {
    const trace = readTrace([span(1, call(input, output))]);
    expect(trace).toMatchObject(EXCHANGE);
    expect(json(trace.attributes)).not.toMatch(/tide|14:05/);
  });

  test.each(['{"answer": "14:05", "sure": true}', '["ebb", "flood"]', '{"choices":[{"text":"a"}]}'])(
    'keeps the answer %s whole',
    (output) => {
      expect(readTrace([span(1, call(QUESTION, output))]).output).toBe(output);
    },
  );

  test('has no text when its JSON is cut short', () => {
    const trace = readTrace([span(1, call(json([[user]]).slice(0, -5), json(assistant).slice(0, -5)))]);
    expect(trace).toMatchObject({ input: null, output: null });
  });
});

test.each([
  ['Langfuse', langfuse],
  ['LangSmith', (kind, ...rest) => langSmith(kind === 'generation' ? 'llm' : kind, ...rest)],
])('a chain in %s gives its own question, its tools and its documents', (_name, run) => {
  const inner = { parent: 1 };
  const result = langChain('ToolMessage', { content: '14:05', tool_call_id: 'call_1' });
  const trace = readTrace([
    span(1, run('chain', { question: QUESTION }, { output: ANSWER }), { to: 20 }),
    span(2, run('retriever', QUESTION, { documents: [{ id: 7, page_content: 'Tide table' }] }), inner),
    span(4, run('tool', { port: 'Bergen' }, { output: result }), { ...inner, name: 'tides' }),
    span(6, run('generation', `Use the table. ${QUESTION}`, ANSWER), inner),
  ]);
  expect(trace).toMatchObject({
    ...EXCHANGE,
    spanId: spanId(1),
    toolCalls: [{ name: 'tides', arguments: { port: 'Bergen' }, result: '14:05' }],
    documents: ['Tide table'],
    documentIds: ['7'],
  });
});

test("a result under its tool's name stays in the conversation", () => {
  const { messages } = readTrace([
    span(1, langfuse('generation', [user, { role: 'tides', content: '14:05' }], ANSWER)),
  ]);
  expect(messages).toEqual([user, { role: 'tides', content: '14:05' }, assistant]);
});

test("Langfuse's input and output of the trace win, and its parts of the usage add up", () => {
  const attributes = langfuse('generation', `Use the table. ${QUESTION}`, 'A draft.', {
    'langfuse.trace.input': QUESTION,
    'langfuse.trace.output': ANSWER,
    'langfuse.observation.usage_details': json({ input: 4, input_cache_read: 6, output: 5, total: 15 }),
  });
  expect(readTrace([span(1, attributes)])).toMatchObject({ ...EXCHANGE, usage: { inputTokens: 10, outputTokens: 5 } });
});

test.each([
  ['lists of texts', ['Be brief.', QUESTION, ''], [ANSWER, 'Another choice.']],
  ['joined texts', `["Say "aye".", "${QUESTION}"]`, `["${ANSWER}"]`],
  ['lines with roles', `system: Be brief.\nuser: ${QUESTION}`, ANSWER],
])('content events are read with %s', (_form, prompt, completion) => {
  const events = [
    { name: 'gen_ai.content.prompt', attributes: { 'gen_ai.prompt': prompt } },
    { name: 'gen_ai.content.completion', attributes: { 'gen_ai.completion': completion } },
  ];
  expect(readTrace([span(1, genAi('chat'), { events })])).toMatchObject(EXCHANGE);
});

test.each([
  { messages: ["content='Hm' additional_kwargs={} response_metadata={}"] },
  "[HumanMessage(content='Hm', additional_kwargs={})]",
  `{'messages': [AIMessage(content="It's\\n")]}`,
  "AgentRunResult(output='Hm')",
  '<generator object answer at 0x7f3a2c>',
])("Python's %j gives way to the model's text, and not to a router's", (repr) => {
  const trace = readTrace([
    span(1, chain(repr, repr), { to: 20 }),
    span(2, chain(repr, repr), { parent: 1, to: 10 }),
    span(3, genAi('chat', QUESTION, ANSWER), { parent: 2 }),
    span(11, chain(repr, '__end__'), { parent: 1 }),
  ]);
  expect(trace).toMatchObject({ ...EXCHANGE, spanId: spanId(3) });
});

test.each([
  ['a reranker', genAi('rerank', 'Rank these', null, { 'gen_ai.request.model': 'ranker', ...tokens(9, 1) })],
  ['a span that only names a model', { 'gen_ai.request.model': 'ranker' }],
  ['an unknown operation', genAi('score', null, null, { 'gen_ai.request.model': 'ranker' })],
  ['a guardrail', { 'openinference.span.kind': 'GUARDRAIL', 'llm.model_name': 'guard' }],
])('%s after the answer leaves it', (_what, later) => {
  const chat = genAi('chat', QUESTION, ANSWER, { 'gen_ai.request.model': 'skipper', ...tokens(3, 2) });
  const usage = { inputTokens: 3, outputTokens: 2 };
  expect(readTrace([span(1, chat), span(5, later)])).toMatchObject({ ...EXCHANGE, model: 'skipper', usage });
});

test('a model that a guardrail asks does not give the answer', () => {
  const trace = readTrace([
    span(1, genAi('chat', QUESTION, ANSWER)),
    span(5, { 'openinference.span.kind': 'GUARDRAIL' }, { to: 9 }),
    span(6, genAi('chat', 'Is this safe?', 'Yes.'), { parent: 5 }),
  ]);
  expect(trace).toMatchObject(EXCHANGE);
});

test('an unknown convention is told from text that was not recorded', () => {
  const reason = (attributes) => missingContent(readTrace([span(1, attributes)]));
  expect(reason({ 'acme.question': QUESTION })).toContain('no convention matches');
  expect(reason({ 'gen_ai.system': 'openai' })).toContain('not recorded');
  expect(reason({ 'langfuse.observation.type': 'generation' })).toContain('not recorded');
});

test("the session and the user are read under each convention's name", () => {
  const read = (attributes) => readTrace([span(1, attributes)]);
  expect(read({ 'session.id': 's', 'user.id': 7 })).toMatchObject({ sessionId: 's', userId: '7' });
  expect(read({ 'gen_ai.conversation.id': 's', 'enduser.id': 'u' })).toMatchObject({ sessionId: 's', userId: 'u' });
  expect(read({ 'langsmith.trace.session_id': 'project' })).toMatchObject({ sessionId: null, userId: null });
});

test('a retrieval that found nothing is told from one that was not recorded', () => {
  const ids = (attributes) => readTrace([span(1, attributes)]).documentIds;
  const retriever = { 'openinference.span.kind': 'RETRIEVER' };
  expect(ids({ 'gen_ai.retrieval.documents': '[]' })).toEqual([]);
  expect(ids({ ...retriever, 'output.value': '{"documents": []}' })).toEqual([]);
  expect(ids({ ...retriever, 'retrieval.documents.0.document.id': 'a' })).toEqual(['a']);
  expect(ids({ ...retriever, 'retrieval.documents.0.document.content': '__REDACTED__' })).toBeUndefined();
  expect(ids(retriever)).toBeUndefined();
});
