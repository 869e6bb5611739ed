import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Store } from '../../src/store/store';
import { intake } from '../../src/web/intake';
import { listen } from '../../src/web/server';
import { project, ROOT } from '../support/project';
import { waitFor } from '../support/wait';

const example = (name) => join(ROOT, 'examples/support-agent', name);

const REPLAY = `
  import { conversation, defineEvaluation, fromFile } from 'temporal-evals';
  import { remembers } from ${JSON.stringify(example('judge'))};
  const agent = (messages) => (messages.some(({ content }) => /\\d/.test(content)) ? 'I am on it.' : 'Which order?');
  export default defineEvaluation({
    key: 'replay',
    dataset: fromFile('chats.jsonl'),
    task: conversation({ agent }),
    scorers: [remembers],
  });`;

test("the example's monitor finds the chat in which the agent forgot, and the chats replay against a mended one", async () => {
  const app = project({ 'replay.eval.ts': REPLAY }, { EVALS_DATABASE_URL: 'evals.db' });
  const store = await Store.open('default', join(app.folder, 'evals.db'));
  const server = await listen(intake(store.spans), { port: 0 });
  const from = new Date().toISOString();
  const jiti = join(ROOT, 'node_modules/.bin/jiti');
  const sent = await app.start([example('send-chats.ts'), `${server.url}/v1/traces`], {}, jiti).ended;
  await Promise.all([server.close(), store.close()]);
  expect(sent).toMatchObject({ code: 0, stderr: '' });
  const idleAt = Date.now() + 3000;
  await waitFor(() => Date.now() > idleAt);

  const window = ['--id', 'live', '--from', from, '--to', 'now'];
  const live = await app.call(['monitor', 'run', example('chat.monitor.ts'), ...window]);
  expect(live).toMatchObject({ code: 1, stdout: expect.stringMatching(/^remembers .* 2 of 3 /m) });
  const [failed] = (await app.call(['show', 'live', '--status', 'failed', '--json'])).json;
  expect(failed.trace).toMatchObject({ userId: 'ben', toolCalls: [{ name: 'lookUpOrder' }, { name: 'lookUpOrder' }] });

  app.write('chats.jsonl', (await app.call(['show', 'live', '--dataset'])).stdout);
  expect((await app.call(['run', 'replay.eval.ts', '--id', 'replayed'])).code).toBe(0);
  const saidIn = async (run) =>
    (await app.call(['show', run, '--rows', '--json'])).json.map(({ id, trace }) => [
      id,
      trace.messages.flatMap(({ role, content }) => (role === 'user' ? content : [])),
    ]);
  const replayed = await saidIn('replayed');
  expect(replayed).toEqual(await saidIn('live'));
  expect(replayed).toContainEqual([expect.any(String), ['Hello?', 'Hello?', 'Where is order B2?']]);
});
