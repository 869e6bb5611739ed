import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from '@jest/globals';
import { freePort, isListening } from '../../src/temporal-server/ports';
import { Store } from '../../src/store/store';
import { closedRuns } from '../support/monitors';
import { EMBEDDED, project, ROOT } from '../support/project';
import { waitFor } from '../support/wait';

const EXAMPLE = readFileSync(join(ROOT, 'examples/monitor/support.monitor.ts'), 'utf8');

test("dev scores the example's traces as they arrive, serves other commands, and keeps its state", async () => {
  const alerts = [];
  const hook = createServer((request, response) => text(request).then((body) => response.end(void alerts.push(body))));
  await new Promise((resolve) => hook.listen(0, '127.0.0.1', resolve).unref());
  // No answer is brief enough, so the first traces raise an alert.
  const monitor = EXAMPLE.replace("'10s'", "'2s'").replace('<= 120', '<= 0').replace('minTraces: 20', 'minTraces: 2');
  const env = { ...EMBEDDED, WEBHOOK_URL: `http://127.0.0.1:${hook.address().port}` };
  const { call, folder, start } = project({ 'live.ts': monitor }, env);
  const [port, temporalPort, uiPort] = [await freePort(), await freePort(), await freePort()];
  const command = `dev live.ts --port ${port} --temporal-port ${temporalPort} --ui-port ${uiPort}`.split(' ');
  let dev = start(command);
  const [, intake] = await dev.prints(/Trace intake +(\S+)/);
  expect(dev.output.stdout).toContain(`Temporal UI   http://127.0.0.1:${uiPort}`);

  const sender = spawn(process.execPath, [join(ROOT, 'examples/monitor/send-traces.mjs'), intake], { stdio: 'ignore' });
  const store = await Store.open('default', join(folder, '.evals/evals.db'));
  const hasScores = ({ rows }) => rows.persisted > 0;
  const isScored = async () => (await closedRuns(store)).some(({ summary }) => hasScores(summary));
  await waitFor(async () => alerts.length > 0 && isScored()).finally(() => {
    sender.kill();
    return store.close();
  });
  expect(alerts[0]).toContain(`"http://127.0.0.1:${port}/monitors/support-live"`);
  const scored = (await call(['list', '--status', 'completed', '--json'])).json.find(hasScores);
  expect(scored.scorers.map(({ name }) => name)).toEqual(['answered', 'brief', 'latency', 'output-tokens']);
  const [row] = (await call(['show', scored.runId, '--rows', '--json'])).json;
  expect((await call(['traces', 'show', row.id, '--json'])).json).toMatchObject([
    { traceId: row.id, input: row.input, service: 'support-bot' },
  ]);

  expect(await call(command)).toMatchObject({ code: 2, stderr: expect.stringContaining('already running') });
  expect((await call(['monitor', 'pause', 'support-live'])).code).toBe(0);
  expect((await dev.kill('SIGINT')).code).toBe(0);
  expect(await isListening(temporalPort)).toBe(false);

  dev = start(command);
  await dev.prints(/Trace intake/);
  expect((await call(['monitor', 'list', '--json'])).json).toMatchObject([
    { key: 'support-live', every: 2000, paused: true },
  ]);
  await dev.kill('SIGINT');
  hook.close();
});

test('monitor run scores imported traces with no schedule', async () => {
  const attribute = (key, stringValue) => ({ key, value: { stringValue } });
  const span = {
    traceId: 'ab'.repeat(16),
    spanId: 'cd'.repeat(8),
    name: 'chat',
    startTimeUnixNano: `${Date.parse('2025-03-01T12:30:00Z')}000000`,
    endTimeUnixNano: `${Date.parse('2025-03-01T12:30:01Z')}000000`,
    attributes: [
      attribute('openinference.span.kind', 'CHAIN'),
      attribute('input.value', 'Hi?'),
      attribute('output.value', 'Hello.'),
    ],
  };
  const resourceSpans = [
    { resource: { attributes: [attribute('service.name', 'support-bot')] }, scopeSpans: [{ spans: [span] }] },
  ];
  const { call, cli } = project({ 'live.ts': EXAMPLE, 'export.json': JSON.stringify({ resourceSpans }) });
  expect((await call(['traces', 'import', 'export.json'])).stdout).toContain('2025-03-01T12:30:00');
  const { code, json } = await cli(
    'monitor run live.ts --from 2025-03-01 --to 2025-03-01T14:00+01:00 --id march --json'.split(' '),
  );
  expect([code, json[0]]).toMatchObject([
    0,
    { rows: { passed: 1 }, window: { to: '2025-03-01T13:00:00.000Z', seen: 1 } },
  ]);
  expect(await call('monitor run live.ts --from 2025-03-02 --to 2025-03-03 --id march'.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Another window needs a new id'),
  });
  expect(await call('monitor run live.ts --from 2025-02-30 --to 2025-04-01'.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--from'),
  });
});
