import { afterEach, describe, expect, test } from '@jest/globals';
import { Hono } from 'hono';
import { request } from 'undici';
import { redact } from '../../src/errors/secrets';
import { listen } from '../../src/web/server';

const TOKEN = 'harbour:master-7';
const open = [];
afterEach(() => Promise.all(open.splice(0).map((server) => server.close())));

async function serve(options = {}, handler = (context) => context.text('ahoy')) {
  const server = await listen(new Hono().all('*', handler), { port: 0, ...options });
  open.push(server);
  return server;
}

async function get(url, headers = {}) {
  const response = await request(url, { headers, reset: true });
  return { status: response.statusCode, headers: response.headers, text: await response.body.text() };
}

const basic = (credentials) => `Basic ${Buffer.from(credentials).toString('base64')}`;

test.each([{}, { token: TOKEN }])('/health needs no token and answers under any name (%j)', async (options) => {
  const { url } = await serve(options);
  const probe = { host: 'evals.internal' };
  expect(await get(`${url}/health`, probe)).toMatchObject({ status: 200, text: '{"status":"ok"}' });
  expect((await get(`${url}/health/runs`, probe)).status).toBe(options.token ? 401 : 403);
});

describe('without a token', () => {
  test.each([{}, { host: '' }])('it listens on loopback (%j)', async (options) => {
    const { url } = await serve(options);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(await get(url)).toMatchObject({ status: 200, text: 'ahoy' });
  });

  test.each([{ host: '0.0.0.0' }, { host: '::' }, { host: '0.0.0.0', token: ' ' }])(
    '%j is refused',
    async (options) => {
      await expect(serve(options)).rejects.toMatchObject({
        type: 'InvalidInput',
        message: expect.stringContaining('EVALS_TOKEN'),
      });
    },
  );

  test.each([
    ['localhost:4318', 200],
    ['[::1]:4318', 200],
    ['evals.example', 403],
    ['127.0.0.1.example', 403],
  ])('the Host %s gets %i', async (host, status) => {
    expect(await get((await serve()).url, { host })).toMatchObject({ status });
  });
});

describe('with a token', () => {
  test.each([`Bearer ${TOKEN}`, `bearer ${TOKEN}`, basic(`anyone:${TOKEN}`), basic(`:${TOKEN}`)])(
    '%s is let in, under any Host',
    async (authorization) => {
      const { url } = await serve({ token: `${TOKEN}\n` });
      expect(await get(url, { authorization, host: 'evals.example' })).toMatchObject({ status: 200, text: 'ahoy' });
    },
  );

  test.each([undefined, 'Bearer', `Bearer ${TOKEN}0`, TOKEN, basic('anyone:wrong')])(
    '%s gets 401 and a prompt for browsers',
    async (authorization) => {
      const { url } = await serve({ token: TOKEN });
      const response = await get(`${url}/any/path`, { authorization });
      expect(response).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Basic realm="temporal-evals"' } });
    },
  );

  test('it is kept out of messages, and must fit in a header', async () => {
    await serve({ token: TOKEN });
    expect(redact(`sent ${TOKEN}`)).toBe('sent [redacted]');
    await expect(serve({ token: 'two words' })).rejects.toThrow('no spaces');
  });
});

describe('with the intake', () => {
  test('each token opens its own part, and no other', async () => {
    const { url } = await serve({ intake: true, token: TOKEN, intakeToken: 'for-applications' });
    const statuses = (token) =>
      Promise.all(
        ['/v1/traces', '/v1/logs', '/', '/runs/a', '/v1/traces/more'].map(
          async (path) => (await get(url + path, { authorization: `Bearer ${token}` })).status,
        ),
      );
    expect(await statuses('for-applications')).toEqual([200, 200, 401, 401, 401]);
    expect(await statuses(TOKEN)).toEqual([401, 401, 200, 200, 200]);
    expect(redact('sent for-applications')).toBe('sent [redacted]');
  });

  test.each([
    [{ token: TOKEN }, "Move today's token to EVALS_INTAKE_TOKEN"],
    [{ token: TOKEN, intakeToken: `${TOKEN}\n` }, 'different tokens'],
    [{ token: TOKEN, intakeToken: TOKEN, intake: false }, 'different tokens'],
    [{ intakeToken: TOKEN }, 'Set EVALS_TOKEN'],
  ])('%j is refused', async (options, wayOut) => {
    await expect(serve({ intake: true, ...options })).rejects.toThrow(wayOut);
  });
});

test('a port that is in use or impossible is named', async () => {
  const port = Number(new URL((await serve()).url).port);
  await expect(serve({ port })).rejects.toMatchObject({
    type: 'CannotListen',
    message: expect.stringContaining(`127.0.0.1:${port}: the port is in use`),
  });
  await expect(serve({ port: 70_000 })).rejects.toThrow('from 0 to 65535 (got 70000)');
});

test('closing lets a request finish, and frees the port', async () => {
  let closed;
  const server = await serve({}, async (context) => {
    closed = server.close();
    await new Promise((resolve) => setTimeout(resolve, 30));
    return context.text('finished');
  });
  expect(await get(server.url)).toMatchObject({ text: 'finished' });
  await closed;
  expect((await serve({ port: Number(new URL(server.url).port) })).url).toBe(server.url);
});
