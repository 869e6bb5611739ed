import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { Agent } from 'undici';
import { classify } from '../../src/engine/allow-list';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { completion } from '../support/model-server';
import { rejection, serve } from './helpers';

const ask = (baseUrl, options = {}) =>
  openaiCompatible({ baseUrl, model: 'small', ...options }).generate({
    messages: [{ role: 'user', content: 'q' }],
    signal: new AbortController().signal,
  });

const askFor = async (body) => ask((await serve(() => ({ status: 200, body }))).url);

test.each([
  ['', '/v1/chat/completions'],
  ['/', '/v1/chat/completions'],
  ['/chat/completions', '/v1/chat/completions'],
  ['/deployments/small?api-version=2024-10-21', '/v1/deployments/small/chat/completions?api-version=2024-10-21'],
])('finds the route of a baseUrl that ends in "%s"', async (ending, path) => {
  const { url, calls } = await serve(() => 'ok');
  await ask(url + ending);
  expect(calls[0].path).toBe(path);
  expect(calls[0].headers).not.toHaveProperty('authorization');
});

test('sends a key without its line break, and hides keys given as headers', async () => {
  const { url, calls } = await serve(({ headers }) => ({ status: 403, body: `No access for ${headers['api-key']}` }));
  const error = await rejection(ask(url, { apiKey: 'from-a-file\n', headers: { 'Api-Key': 'azure-value' } }));
  expect(calls[0].headers).toMatchObject({ authorization: 'Bearer from-a-file', 'api-key': 'azure-value' });
  expect(error.message).toMatch(/HTTP 403: No access for \[redacted\]$/);
});

test('says so when a 401 met no key', async () => {
  const { url } = await serve(() => ({ status: 401 }));
  await expect(ask(url, { apiKey: undefined })).rejects.toThrow('HTTP 401 (apiKey is not set)');
});

test('reads a reply with no usage, and one whose content comes in parts', async () => {
  expect(await askFor({ choices: [{ message: { content: 'ok' } }] })).toEqual({ text: 'ok', finish: 'complete' });
  const parts = [
    { type: 'thinking', thinking: [] },
    { type: 'text', text: 'o' },
    { type: 'text', text: 'k' },
  ];
  expect(await askFor(completion(parts))).toMatchObject({ text: 'ok' });
});

test.each([
  ['<html>Welcome</html>', { cause: 'unreadable_reply', retryable: true }],
  [{ error: { code: 429, message: 'Slow down' } }, { cause: 'HTTP 429', rateLimited: true }],
  [{ error: { code: 402, message: 'Pay' } }, { cause: 'quota', retryable: false }],
  [{ error: { message: 'The provider failed' } }, { cause: 'HTTP 502', retryable: true }],
])('takes a 200 that is no completion for a failure (%#)', async (body, fault) => {
  expect(classify(await rejection(askFor(body)))).toMatchObject(fault);
});

test('names the host that cannot be reached', async () => {
  const server = await serve(() => 'ok');
  await server.close();
  const { host } = new URL(server.url);
  const error = await rejection(ask(server.url));
  expect(error.message).toContain(`The request to ${host} failed`);
  expect(classify(error)).toMatchObject({ cause: 'ECONNREFUSED', retryable: true, host });
});

test("outlasts the dispatcher's own timeouts", async () => {
  const { url } = await serve(() => sleep(1600, 'late'));
  const dispatcher = new Agent({ headersTimeout: 1, bodyTimeout: 1 });
  const { origin } = new URL(url);
  const bare = rejection(dispatcher.request({ origin, path: '/', method: 'POST', body: '{}' }));
  expect(await ask(url, { dispatcher })).toMatchObject({ text: 'late' });
  expect(classify(await bare)).toMatchObject({ cause: 'timeout', retryable: true });
  await dispatcher.close();
});

test.each([
  [{ baseUrl: undefined }, 'baseUrl: must be an http or https URL'],
  [{ baseUrl: 'localhost:11434/v1' }, 'baseUrl: must be an http or https URL'],
  [{ baseUrl: 'http://me:hunter22@localhost/v1' }, 'baseUrl: cannot hold credentials'],
  [{ apiKey: 'hunter22\nmore' }, 'apiKey: must be printable ASCII on one line'],
  [{ baseURL: 'http://localhost' }, 'Unrecognized key: "baseURL"'],
])('refuses bad options without quoting a secret (%#)', (options, message) => {
  const make = () => openaiCompatible({ baseUrl: 'http://localhost/v1', model: 'small', ...options });
  expect(make).toThrow(message);
  expect(make).not.toThrow('hunter22');
});
