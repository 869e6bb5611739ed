import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { afterAll, beforeAll, beforeEach, expect, jest, test } from '@jest/globals';
import { send } from '../../src/backends/launchdarkly/rest';
import { classify } from '../../src/engine/allow-list';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { elasticsearch } from '../../src/traces/elasticsearch';
import { rejection, serve } from './helpers';

// It must see this file's `process.env`.
jest.dontMock('undici');

let tunnels, refusal;
const sockets = [];
const proxy = createServer().on('connect', ({ url }, socket) => {
  tunnels.push(url);
  sockets.push(socket.on('error', () => {}));
  if (refusal) return socket.end(`HTTP/1.1 ${refusal} No\r\n\r\n`);
  const target = connect(url.split(':')[1], '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
  socket.pipe(target.on('error', () => {})).pipe(socket);
});

beforeAll(async () => {
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  for (const name of Object.keys(process.env)) if (/^(https?|no)_proxy$/i.test(name)) delete process.env[name];
  process.env.HTTP_PROXY = process.env.HTTPS_PROXY = `http://127.0.0.1:${proxy.address().port}`;
  process.env.NODE_USE_ENV_PROXY = '1';
});
beforeEach(() => {
  [tunnels, refusal, process.env.NO_PROXY] = [[], undefined, ''];
});
afterAll(() => {
  for (const socket of sockets) socket.destroy();
  proxy.close();
});

const signal = new AbortController().signal;
const clients = {
  'a model': (baseUrl) => openaiCompatible({ baseUrl, model: 'm' }).generate({ messages: [], signal }),
  Elasticsearch: (url) => elasticsearch({ url }).read('1', { signal }),
  LaunchDarkly: (apiBaseUri) =>
    send(
      { apiBaseUri, projectKey: 'p', apiToken: 't', requestTimeout: 30_000 },
      { method: 'POST', path: [], body: {} },
    ),
};

test.each(Object.entries(clients))('%s is reached through the proxy, unless NO_PROXY names it', async (_, call) => {
  const answer = () => ({ status: 200, body: { choices: [], hits: { hits: [] } } });
  const [proxied, direct] = [await serve(answer), await serve(answer)];
  process.env.NO_PROXY = new URL(direct.url).host;
  await call(proxied.url);
  await call(direct.url);
  expect(tunnels).toEqual([new URL(proxied.url).host]);
  expect([proxied.calls.length, direct.calls.length]).toEqual([1, 1]);
});

test.each([
  [503, { retryable: true }],
  [407, { retryable: false, shared: true }],
])('a tunnel that is refused with %i', async (status, fault) => {
  refusal = status;
  const { url } = await serve(() => 'ok');
  const error = await rejection(clients['a model'](url.replace('http:', 'https:')));
  expect(classify(error)).toMatchObject({ ...fault, status });
});
