import { afterEach, beforeEach, expect } from '@jest/globals';
import { defineEvaluation, exactMatch } from '../../../src';
import { launchDarkly } from '../../../src/launchdarkly';
import { answerTo, deploy, historyText, numberedRows, QUICK_RETRY } from '../../support/deployment';
import { API_TOKEN, SDK_KEY, startStandIn } from './stand-in';

export const READ = 'GET offline-evaluations/*';
export const CREATE = 'POST offline-evaluations';
export const UPDATE = 'PATCH offline-evaluations/*';
export const CREATE_RUN = 'POST evaluations/*/runs';
export const UPLOAD = 'POST evaluations/*/runs/*/dataset-rows';
export const CANCEL = 'POST evaluations/*/runs/*/cancel';
export const SUMMARY = 'GET evaluations/*/runs/*/summary';
export const EVENTS = 'POST bulk';

/** Each test's own stand-in. */
export let service;
/** The lines that the backend logged, and the inputs that the default task got. */
export let logged, asked;
let deployments;

beforeEach(async () => {
  service = await startStandIn();
  [logged, asked, deployments] = [[], [], []];
});
afterEach(async () => {
  await Promise.all(deployments.map((deployment) => deployment.stop()));
  await service.close();
  expect(service.violations).toEqual([]);
});

export const backend = (options = {}) =>
  launchDarkly({ ...service.options, log: (line) => logged.push(line), ...options });

export const evaluation = (options = {}) =>
  defineEvaluation({
    key: 'qa',
    dataset: numberedRows(2),
    task: ({ input }) => (asked.push(input), answerTo(input)),
    scorers: [exactMatch()],
    retry: QUICK_RETRY,
    backend: backend(),
    ...options,
  });

/** A worker for this test. Its runs give their summary, with any failure's `type`, `message` and full `detail`. */
export async function worker(definition = evaluation(), options = {}) {
  const deployment = await deploy([definition], options);
  deployments.push(deployment);

  async function ending(handle) {
    const { runId } = handle;
    const result = await handle.result().catch(({ type, message }) => ({ runId, type, message }));
    const detail = (await deployment.store.stepErrors.get(runId))?.message;
    const seen = JSON.stringify([result, detail, logged]) + historyText(await deployment.history(runId));
    for (const secret of [API_TOKEN, SDK_KEY]) expect(seen).not.toContain(secret);
    return { ...result, ...result.failure, detail };
  }
  return {
    ...deployment,
    ending,
    run: async (startOptions) => ending(await deployment.evals.start(definition.key, startOptions)),
    retry: async (runId) => ending(await deployment.evals.retry(runId)),
  };
}

export const runOnce = async (options, startOptions) => (await worker(evaluation(options))).run(startOptions);
