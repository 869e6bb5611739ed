import { expect, test } from '@jest/globals';
import { withDeployment } from '../support/deployment';
import { at, noting, runWindow } from '../support/monitors';
import { chatSpan } from '../support/spans';

const never = () => new Promise(() => undefined);
const refusal = (status) => Promise.reject(Object.assign(new Error('The trace service failed'), { status }));
const sourceOf = (ids, read) => ({
  list: async function* () {
    yield* ids;
  },
  read,
});

test('a trace that cannot be read yet is retried as a 404, and one bad trace fails only its row', async () => {
  let slowReads = 0;
  const troubles = {
    slow: () => (++slowReads < 3 ? [] : undefined),
    missing: () => [],
    hung: never,
    broken: () => refusal(500),
    forbidden: () => refusal(403),
  };
  const ids = [...Object.keys(troubles), 'odd', 'fine'];
  const source = sourceOf(ids, async (id) => troubles[id]?.() ?? [chatSpan(id, at(0))]);
  const { monitor } = noting({ source, rowTimeout: 300, filter: ({ input }) => input !== 'odd' || input.no.such });
  await withDeployment(monitor, async (deployment) => {
    const rows = await deployment.rows((await runWindow(deployment, monitor, 0, 1)).runId);
    expect(Object.fromEntries(rows.map(({ id, status, cause }) => [id, cause ?? status]))).toEqual({
      slow: 'passed',
      missing: 'HTTP 404',
      hung: 'timeout',
      broken: 'HTTP 500',
      forbidden: 'HTTP 403',
      odd: 'TypeError',
      fine: 'passed',
    });
  });
});

test('a source that is down or silent fails the window, and fills it with no unfiltered traces', async () => {
  const down = noting({ source: sourceOf([...'abcdefghij'], () => refusal(503)) }).monitor;
  const list = async function* () {
    yield await never();
  };
  const silent = noting({ source: { list, read: never }, rowTimeout: 50 }).monitor;
  await withDeployment([down, silent], async (deployment) => {
    await expect(runWindow(deployment, down, 0, 1)).rejects.toThrow('sampleTraces failed: HTTP 503');
    await expect(runWindow(deployment, silent, 0, 1)).rejects.toThrow('sampleTraces failed: timeout');
  });
});

test('a row that was skipped for want of text is scored once the text has arrived', async () => {
  const bare = (id) => ({ ...chatSpan(id, at(0)), attributes: { 'gen_ai.operation.name': 'chat' } });
  const spans = { late: [bare('late')], pruned: [bare('pruned')], whole: [chatSpan('whole', at(0))] };
  const { monitor, judged } = noting({ source: sourceOf(Object.keys(spans), async (id) => spans[id]) });
  await withDeployment(monitor, async (deployment) => {
    const { runId, rows } = await runWindow(deployment, monitor, 0, 1);
    expect(rows).toMatchObject({ passed: 1, skipped: 2 });

    Object.assign(spans, { late: [chatSpan('late', at(0))], pruned: [] });
    const again = await (await deployment.evals.retry(runId)).result();
    expect(again.rows).toMatchObject({ total: 3, passed: 2, skipped: 1, persisted: 2 });
    expect(judged).toEqual(['whole', 'late']);
    expect((await deployment.rows(runId)).find(({ id }) => id === 'late')).toMatchObject({
      input: 'late',
      output: 'About late',
    });
  });
});

test('a trace that has changed is scored again, in a later window or a later pass, and no other is', async () => {
  const spans = { grew: [chatSpan('first half', at(0))], same: [chatSpan('same', at(0))] };
  const { monitor, judged } = noting({ source: sourceOf(Object.keys(spans), async (id) => spans[id]) });
  await withDeployment(monitor, async (deployment) => {
    const first = await runWindow(deployment, monitor, 0, 1);
    expect(judged.splice(0).sort()).toEqual(['first half', 'same']);

    spans.grew = [chatSpan('whole', at(1))];
    spans.same.push({ ...chatSpan('audit', at(1)), attributes: {} });
    expect((await runWindow(deployment, monitor, 0, 2)).window).toMatchObject({ sampled: 2, alreadyScored: 1 });
    expect(judged.splice(0)).toEqual(['whole']);
    expect((await runWindow(deployment, monitor, 0, 3)).window.alreadyScored).toBe(2);

    spans.grew = [chatSpan('amended', at(0))];
    const again = await (await deployment.evals.retry(first.runId)).result();
    expect(again).toMatchObject({ rows: { total: 2, passed: 2 }, window: { alreadyScored: 1 } });
    expect(judged).toEqual(['amended']);
    expect((await deployment.rows(first.runId)).map(({ output }) => output).sort()).toEqual([
      'About amended',
      'About same',
    ]);
  });
});
