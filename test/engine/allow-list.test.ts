import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, test } from '@jest/globals';
import { generateText } from 'ai';
import { Kysely, sql } from 'kysely';
import fc from 'fast-check';
import OpenAI from 'openai';
import pg from 'pg';
import { Agent, interceptors, request } from 'undici';
import { classify } from '../../src/engine/allow-list';
import { EvalsError, UpstreamError } from '../../src/errors/errors';
import { registerSecret } from '../../src/errors/secrets';
import { sqlite } from '../../src/store/sqlite';
import { rejection, serve } from '../models/helpers';
import { RESET } from '../support/model-server';

const messages = [{ role: 'user', content: 'q' }];
const aiSdk = (baseURL, options) =>
  generateText({ model: createOpenAICompatible({ name: 'local', baseURL })('small'), messages, ...options });
const throwing = new Agent().compose(interceptors.responseError());
const signalOf = (timeout) => timeout && AbortSignal.timeout(timeout);

const clients = {
  undici: (url, timeout) =>
    request(url, { method: 'POST', body: '{}', dispatcher: throwing, signal: signalOf(timeout) }),
  'the AI SDK': (url, timeout) => aiSdk(url, { maxRetries: 0, abortSignal: signalOf(timeout) }),
  'the OpenAI SDK': (baseURL, timeout) =>
    new OpenAI({ baseURL, apiKey: 'none', maxRetries: 0, timeout }).chat.completions.create({ model: 'm', messages }),
  'the Anthropic SDK': (baseURL, timeout) =>
    new Anthropic({ baseURL, apiKey: 'none', maxRetries: 0, timeout }).messages.create({
      model: 'm',
      max_tokens: 9,
      messages,
    }),
};

const retried = { retryable: true, rateLimited: false, shared: false };
const final = { retryable: false, rateLimited: false, shared: false };
const quota = { ...final, cause: 'quota', shared: true };
const failure = (status, error) => ({ status, body: { type: 'error', error: { message: 'Private text', ...error } } });

describe.each(Object.entries(clients))('errors of %s', (client, call) => {
  const faultOf = async (reply, timeout) => classify(await rejection(call((await serve(() => reply)).url, timeout)));

  test.each([
    ...[404, 408, 500, 503, 529].map((status) => [status, retried]),
    [429, { ...retried, rateLimited: true }],
    ...[400, 409, 413, 422].map((status) => [status, final]),
    ...[401, 403].map((status) => [status, { ...final, shared: true }]),
  ])('HTTP %i', async (status, fault) => {
    expect(await faultOf(failure(status))).toMatchObject({ ...fault, status, cause: `HTTP ${status}` });
  });

  test.each([
    failure(429, { type: 'insufficient_quota', code: null }),
    failure(429, { code: 'credit_balance_exhausted' }),
    failure(429, { code: 'project_spend_limit_exceeded' }),
    failure(429, { code: 'organization_usage_limit_exceeded' }),
    failure(429, { type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } }),
    failure(402, { type: 'billing_error' }),
    failure(400, { type: 'invalid_request_error', message: 'You have reached your specified API usage limits.' }),
  ])('spent quota (%#)', async (reply) => {
    expect(await faultOf(reply)).toMatchObject(quota);
  });

  test('a rate limit that speaks of quota, with its delay', async () => {
    const reply = failure(429, { code: 'rate_limit_exceeded', message: 'Quota exceeded: see your billing page' });
    const fault = await faultOf({ ...reply, headers: { 'Retry-After': '7' } });
    expect(fault).toMatchObject({ retryable: true, rateLimited: true, retryAfterMs: 7000 });
  });

  test("a 400 is labelled with the service's code", async () => {
    const fault = await faultOf(failure(400, { code: 'context_length_exceeded' }));
    expect(fault.cause).toBe('HTTP 400 context_length_exceeded');
  });

  test('a reset connection, a refused one and a timeout', async () => {
    expect(await faultOf(RESET)).toMatchObject({ ...retried, cause: 'ECONNRESET' });
    // Inside Jest's realm, the OpenAI SDK does not know its own timeout from a lost connection.
    const cause = client === 'the OpenAI SDK' ? expect.stringMatching(/^(timeout|connection lost)$/) : 'timeout';
    expect(await faultOf(new Promise(() => {}), 30)).toMatchObject({ ...retried, cause });
    const server = await serve(() => 'ok');
    await server.close();
    const fault = classify(await rejection(call(server.url)));
    expect(fault).toMatchObject({ ...retried, cause: 'ECONNREFUSED', host: new URL(server.url).host });
  });
});

test("fetch's TypeError is retried for a lost connection, but not for a bad URL", async () => {
  const { url } = await serve(() => RESET);
  expect(classify(await rejection(fetch(url, { method: 'POST', body: '{}' })))).toMatchObject(retried);
  expect(classify(await rejection(fetch('not a url')))).toEqual({ ...final, cause: 'ERR_INVALID_URL' });
});

test.each([
  [503, retried],
  [400, final],
])("the AI SDK's RetryError goes by its last attempt, a %i", async (status, fault) => {
  const { url } = await serve(({ attempt }) => ({
    status: attempt === 1 ? 500 : status,
    headers: { 'retry-after-ms': '1' },
  }));
  const error = await rejection(aiSdk(url, { maxRetries: 1 }));
  expect(error.name).toBe('AI_RetryError');
  expect(classify(error)).toMatchObject({ ...fault, status });
});

test("an SDK's connection error is final when the certificate is bad", () => {
  const cause = Object.assign(new Error('expired'), { code: 'CERT_HAS_EXPIRED' });
  expect(classify(new OpenAI.APIConnectionError({ cause }))).toEqual({ ...final, cause: 'CERT_HAS_EXPIRED' });
  expect(classify(new OpenAI.APIConnectionError({}))).toEqual({ ...retried, cause: 'connection lost' });
});

test('a busy SQLite file is retried, and a bad statement is not', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'allow-list-'));
  const [holder, waiter] = [0, 1].map(() => new Kysely({ dialect: sqlite(join(folder, 'busy.db')) }));
  const faultOf = async (text) => classify(await rejection(sql.raw(text).execute(waiter)));
  await sql`pragma busy_timeout = 0`.execute(waiter);
  await sql`create table t (a)`.execute(holder);
  await sql`begin immediate`.execute(holder);
  for (const write of ['begin immediate', 'insert into t values (1) returning a'])
    expect(await faultOf(write)).toEqual({ ...retried, cause: 'SQLITE_BUSY' });
  expect(await faultOf('selec')).toEqual({ ...final, cause: 'SQLITE_ERROR' });
  await sql`commit`.execute(holder);
  expect((await sql`insert into t values (1) returning a`.execute(waiter)).rows).toEqual([{ a: 1 }]);
  for (const database of [holder, waiter]) await database.destroy();
  rmSync(folder, { recursive: true });
});

test.each([
  ['hangs up', (socket) => socket.resume().end()],
  ['never answers', (socket) => socket.resume()],
])('a PostgreSQL server that %s is retried', async (_, onConnection) => {
  const server = createServer(onConnection);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const pool = new pg.Pool({ host: '127.0.0.1', port: server.address().port, user: 'u', connectionTimeoutMillis: 100 });
  expect(classify(await rejection(pool.query('select 1')))).toMatchObject(retried);
  await pool.end();
  server.close();
});

const withData = (data) => Object.assign(new Error('Private text'), data);

test.each([
  [new TypeError('status 503: ECONNRESET timeout'), { ...final, cause: 'TypeError' }],
  [new Error('HTTP 500'), { ...final, cause: 'Error' }],
  ['Private text', { ...final, cause: 'Error' }],
  [null, { ...final, cause: 'Error' }],
  [withData({ name: 'Private text', code: 'row 7 of Ann' }), { ...final, cause: 'Error' }],
  [withData({ code: 'ENOENT' }), { ...final, cause: 'ENOENT' }],
  [withData({ status: 1 }), { ...final, cause: 'Error' }],
  [withData({ name: 'TimeoutError' }), { ...retried, cause: 'timeout' }],
  [new DOMException('Stopped', 'AbortError'), { ...final, cause: 'AbortError' }],
  [withData({ code: '57P01' }), { ...retried, cause: 'PostgreSQL 57P01' }],
  [withData({ code: '23505' }), { ...final, cause: 'Error' }],
  [withData({ response: { status: 503 } }), { ...retried, cause: 'HTTP 503', status: 503 }],
  [new AggregateError([withData({ code: 'ENETUNREACH' })]), { ...retried, cause: 'ENETUNREACH' }],
  [new Error('Wrapped', { cause: withData({ status: 500 }) }), { ...retried, cause: 'HTTP 500', status: 500 }],
  [new EvalsError('InvalidScore', 'x', { cause: withData({ status: 500 }) }), { ...final, cause: 'InvalidScore' }],
  [new UpstreamError('No', { code: 'refusal', host: 'api.test' }), { ...final, cause: 'refusal', host: 'api.test' }],
])('other errors (%#)', (error, fault) => {
  expect(classify(error)).toEqual(fault);
});

test('a code that is a secret is no label', () => {
  registerSecret('only_lowercase_letters');
  expect(classify(withData({ status: 400, code: 'only_lowercase_letters' })).cause).toBe('HTTP 400');
});

describe('the delay that a service asks for', () => {
  const delayOf = (headers) => classify({ status: 503, headers }).retryAfterMs;

  test.each([
    [{ 'retry-after': '0' }, 0],
    [{ 'Retry-After': 1.5 }, 1500],
    [new Headers({ 'retry-after': '9', 'retry-after-ms': '250' }), 250],
    [{ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, 0],
    [{ 'retry-after': '-1' }, undefined],
    [{ 'retry-after': '' }, undefined],
  ])('%j', (headers, delay) => {
    expect(delayOf(headers)).toBe(delay);
  });

  test('a date in the future', () => {
    const delay = delayOf({ 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() });
    expect(Math.round(delay / 60_000)).toBe(60);
  });
});

test('it gives a consistent fault for anything', () => {
  const cycle = new Error('x');
  cycle.cause = cycle;
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  for (const error of [cycle, proxy, Object.create(null)])
    expect(classify(error)).toEqual({ ...final, cause: 'Error' });

  const key = fc.constantFrom('status', 'statusCode', 'code', 'cause', 'errors', 'error', 'headers', 'name', 'url');
  const values = [fc.integer({ min: 395, max: 505 }), fc.string(), fc.constantFrom('EPIPE', 'billing', undefined, 1n)];
  const check = (error) => {
    const { cause, retryable, rateLimited, shared } = classify(error);
    expect(cause).toMatch(/^[\w ]{1,60}$/);
    expect(retryable ? shared : rateLimited).toBe(false);
  };
  fc.assert(fc.property(fc.anything({ key, values }), check), { seed: 1, numRuns: 500 });
});
