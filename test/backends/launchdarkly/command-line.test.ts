import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import { project, ROOT } from '../../support/project';
import { API_TOKEN, GENERATION, HANG, PROJECT, SDK_KEY } from './stand-in';
import { EVENTS, service, SUMMARY } from './support';

const environment = () => ({
  LD_PROJECT_KEY: PROJECT,
  LD_API_TOKEN: API_TOKEN,
  LD_SDK_KEY: SDK_KEY,
  LD_API_BASE_URI: service.url,
  LD_UI_BASE_URI: service.url,
});

test('run refuses to start without credentials, logs events to stdout, and keeps them out of --json', async () => {
  const definition = `
    import { defineEvaluation, exactMatch } from 'temporal-evals';
    import { launchDarkly } from 'temporal-evals/launchdarkly';
    export default defineEvaluation({
      key: 'qa',
      backend: launchDarkly({ sdkOptions: ${JSON.stringify(service.sdkOptions)} }),
      dataset: [{ input: 'a', expectedOutput: 'a' }],
      task: ({ input }) => input,
      scorers: [exactMatch()],
    });`;
  const { cli } = project({ 'qa.eval.ts': definition }, environment());
  const refused = await cli(['run', 'qa.eval.ts'], { LD_API_TOKEN: ' ' });
  expect([refused.code, refused.stderr, service.requests]).toEqual([
    2,
    expect.stringContaining('set LD_API_TOKEN'),
    [],
  ]);

  service.intercept(SUMMARY, () => ({ statusCounts: { total: 1, pending: 1 } }), 2);
  const hasty = await cli(['run', 'qa.eval.ts']);
  expect([hasty.code, hasty.stdout]).toEqual([1, expect.stringContaining('1 of 1 rows are still pending')]);
  expect(hasty.stdout).toContain(`eventId=${service.sent(GENERATION)[0].eventId}`);

  const patient = await cli(['run', 'qa.eval.ts', '--json', '--wait-for-summary', '500ms']);
  expect([patient.code, patient.json]).toMatchObject([0, [{ passed: true, remote: { passed: true } }]]);
  expect(patient.stderr).toContain(`eventId=${service.sent(GENERATION)[1].eventId}`);
  expect(JSON.stringify([hasty, patient])).not.toMatch(new RegExp(`${API_TOKEN}|${SDK_KEY}`));
});

test('the main entry loads nothing of LaunchDarkly, and a script exits by itself after a hung flush', async () => {
  const script = `
    const { defineEvaluation, evaluate } = require(${JSON.stringify(join(ROOT, 'dist'))});
    const loaded = Object.keys(require.cache).filter((file) => /launchdarkly/.test(file));
    const { launchDarkly } = require(${JSON.stringify(join(ROOT, 'dist/launchdarkly'))});
    const ld = launchDarkly({ sdkOptions: ${JSON.stringify(service.sdkOptions)}, flushTimeout: 600, log() {} });
    const model = { provider: 'p', model: 'm', generate: async () => ({ text: '{"score":1}', finish: 'complete' }) };
    const scorers = [ld.judge('good', { model })];
    const options = { key: 'qa', backend: ld, dataset: [{ input: 'a' }], task: () => 'b', scorers };
    evaluate(defineEvaluation({ ...options, retry: { initialInterval: 5 } })).then(({ passed }) =>
      console.log(JSON.stringify({ loaded, passed })));`;
  service.judges.good = { instructions: 'Is it good?', _ldMeta: { enabled: true, variationKey: 'v' } };
  service.intercept(EVENTS, () => HANG);
  const { stdout } = await promisify(execFile)(process.execPath, ['script.cjs'], {
    cwd: project({ 'script.cjs': script }).folder,
    env: { ...process.env, ...environment(), TEMPORAL_ADDRESS: process.env.EVALS_TEST_TEMPORAL_ADDRESS },
    timeout: 60_000,
    killSignal: 'SIGKILL',
  });
  expect(JSON.parse(stdout)).toEqual({ loaded: [], passed: true });
});
