import { expect, test } from '@jest/globals';
import { project } from '../support/project';
import { serve } from './helpers';

const DEFINITION = `
import { defineEvaluation, llm, openaiCompatible } from 'temporal-evals';

const { GATEWAY_URL: baseUrl, GATEWAY_KEY: apiKey } = process.env;

export default defineEvaluation({
  key: 'gateway',
  cache: true,
  dataset: [{ input: 'Who are you?' }],
  task: llm(({ route }) => ({ model: openaiCompatible({ baseUrl, apiKey, model: 'chat', headers: { 'x-route': route } }) })),
});
`;

test('variants that differ in a routing header share no reply, and a new key keeps the cache', async () => {
  const { url, calls } = await serve(({ headers }) => headers['x-route']);
  const { call } = project({ 'gateway.eval.ts': DEFINITION }, { GATEWAY_URL: url });
  for (const GATEWAY_KEY of ['first-key', 'second-key']) {
    await call(['run', 'gateway.eval.ts', '--matrix', 'route=alpha,beta'], { GATEWAY_KEY });
    for (const route of ['alpha', 'beta']) {
      const { json } = await call(['show', `gateway@latest:route=${route}`, '--rows', '--json']);
      expect(json).toMatchObject([{ output: route, ...(GATEWAY_KEY === 'second-key' && { reused: true }) }]);
    }
    expect(calls).toHaveLength(2);
  }
});
