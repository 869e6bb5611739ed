import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { request as send } from 'undici';
import { defineEvaluation, defineMonitor, judge, latency, openaiCompatible, scorer } from '../../src';
import { pooledRates } from '../../src/analysis/pooled-rates';
import { countingSessionsOnce } from '../../src/analysis/resumed-sessions';
import { datasetRowOfTrace } from '../../src/report/dataset-rows';
import { findTraces, forget } from '../../src/store/deleting/forget';
import { eraseAgedTraces, expireTraces } from '../../src/store/deleting/retention';
import { Store } from '../../src/store/store';
import { dashboard } from '../../src/web/dashboard';
import { links } from '../../src/web/dashboard/links';
import { listen } from '../../src/web/server';
import { QUICK_RETRY, withDeployment } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { startModelServer } from '../support/model-server';
import { at, newKey, runWindow } from '../support/monitors';
import { newPostgresDatabase } from '../support/postgres';
import { project } from '../support/project';
import { describeIf } from '../support/shared';
import { chatSpan, sessionSpans } from '../support/spans';
import { storeText } from '../support/store-text';
import { collect } from '../support/wait';

const turns = (...pairs) => pairs.map(([minute, ...rest]) => [at(minute), ...rest]);
const newFile = () => join(tempFolder(), 'evals.db');

/** Its scorer notes the user's messages in each session that it is asked about, and passes those that end in "thanks". */
function watching(options) {
  const judged = [];
  const thanked = scorer('thanked', ({ input, trace }) => {
    const said = trace.messages.flatMap(({ role, content }) => (role === 'user' ? content : [])).join(' ');
    judged.push(said);
    return { score: input === 'thanks', reason: `The user said: ${said}` };
  });
  const common = { key: newKey(), every: '1h', lag: 0, sessions: { idle: '30m' }, retry: QUICK_RETRY };
  return { judged, monitor: defineMonitor({ ...common, scorers: [thanked], ...options }) };
}

/** Runs the window that ends at that hour under the id, and at the time, that its schedule would give it. */
async function scheduled({ client, taskQueue, evals }, { key, lag }, hour) {
  const time = new Date(at(hour * 60) + lag);
  const workflowId = `${key}-${time.toISOString().slice(0, 19)}Z`;
  // The SDK is loaded outside Jest's realm, and knows only the dates of its own.
  const typedSearchAttributes = [
    { key: { name: 'TemporalScheduledStartTime', type: 'DATETIME' }, value: structuredClone(time) },
    { key: { name: 'TemporalScheduledById', type: 'KEYWORD' }, value: key },
  ];
  await client.workflow.start('runMonitor', { workflowId, taskQueue, args: [{ monitor: key }], typedSearchAttributes });
  return evals.getHandle(workflowId).result();
}

function sessionsIn(newLocation) {
  test('a session is scored whole and once, again if it resumes, and a backfill pays for nothing', async () => {
    const { monitor, judged } = watching();
    await withDeployment(
      monitor,
      async (deployment) => {
        const { store } = deployment;
        const long = sessionSpans('long', turns([50, 'hi'], [70, 'yes'], [95, 'yes'], [121, 'thanks']));
        const back = sessionSpans('back', turns([5, 'help'], [130, 'thanks']));
        await store.spans.save({ spans: [...long, ...back, chatSpan('alone', at(59))] });
        const idsIn = async (from, to) => {
          const { runId } = await runWindow(deployment, monitor, from, to);
          return (await deployment.rows(runId)).map(({ id }) => id.slice(0, 4)).sort();
        };
        expect(await idsIn(0, 60)).toEqual([chatSpan('alone', 0).traceId.slice(0, 4), 'back'].sort());
        expect(await idsIn(60, 120)).toEqual([]);
        expect(await idsIn(120, 180)).toEqual(['back', 'long']);
        expect(judged.splice(0).sort()).toEqual(['alone', 'help', 'help thanks', 'hi yes yes thanks']);

        const closed = await collect(store.runs.windows(monitor.key));
        const trends = await countingSessionsOnce(
          store,
          closed.map((record) => ({ record, summary: record.summary })),
        );
        expect(trends.map(({ summary: { rows } }) => [rows.passed, rows.failed])).toEqual([
          [2, 0],
          [0, 0],
          [0, 1],
        ]);

        expect((await runWindow(deployment, monitor, 0, 60)).window).toMatchObject({ seen: 2, alreadyScored: 2 });
        expect((await runWindow(deployment, monitor, 0, 180)).window).toMatchObject({ seen: 3, alreadyScored: 3 });
        expect(judged).toEqual([]);
      },
      { store: await newLocation() },
    );
  });

  test.each(['a trace', 'its id', 'an attribute of one turn'])('forget reaches a session by %s', async (way) => {
    const outside = await Store.open('default', newFile());
    const gone = sessionSpans('s1', turns([0, 'zebrafinch', { 'user.id': 'u1' }], [1, 'more'], [100, 'again']), {
      'user.id': 'u2',
    });
    await outside.spans.save({ spans: [...gone, ...sessionSpans('s2', turns([0, 'wombat']))] });
    const { monitor, judged } = watching({ source: outside.spans });
    const tests = defineEvaluation({ key: newKey(), task: ({ input }) => input, scorers: [scorer('any', () => 1)] });
    await withDeployment(
      [monitor, tests],
      async (deployment) => {
        const { store, location } = deployment;
        const { runId } = await runWindow(deployment, monitor, 0, 60);
        await deployment.run(tests.key, { rows: (await deployment.rows(runId)).map((row) => datasetRowOfTrace(row)) });
        const annotation = { scorer: 'thanked', id: 's1', contentHash: 'h', value: 'pass', note: 'zebrafinch' };
        await store.annotations.put(monitor.key, [annotation]);

        const named = { 'a trace': [gone[0].traceId], 'its id': ['s1'] }[way];
        const forgotten = await forget(store, named ?? (await findTraces(store, { 'user.id': ['u1'] })));
        expect(forgotten).toMatchObject({ rows: 2, reasons: 1, notes: 1 });
        judged.length = 0;
        expect((await runWindow(deployment, monitor, 0, 60)).rows).toMatchObject({ total: 2, failed: 2 });
        expect((await runWindow(deployment, monitor, 60, 120)).window).toMatchObject({ filtered: 1, sampled: 0 });
        expect(judged).toEqual([]);
        await store.vacuum();
        expect((await storeText(location)).match(/zebrafinch|wombat/g)).not.toContain('zebrafinch');
      },
      { store: await newLocation() },
    );
    await outside.close();
  });
}

describe('on SQLite', () => sessionsIn(newFile));
describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('on PostgreSQL', () =>
  sessionsIn(newPostgresDatabase),
);

test('a late trace has its session scored again, which then counts once in alerts', async () => {
  const { monitor, judged } = watching();
  await withDeployment(monitor, async (deployment) => {
    const { store } = deployment;
    // With no history in them, only its own trace tells of a turn.
    const [first, middle, last] = ['a', 'b', 'c'].map((text, minute) => {
      const span = chatSpan(text, at(minute));
      return { ...span, resource: { 'session.id': 's' } };
    });
    const back = sessionSpans('back', turns([5, 'help'], [190, 'thanks']));
    await store.spans.save({ spans: [first, last, ...back] });
    await scheduled(deployment, monitor, 1);
    await store.spans.save({ spans: [middle] });
    expect((await scheduled(deployment, monitor, 2)).window).toMatchObject({ sampled: 1, late: 1 });
    expect((await scheduled(deployment, monitor, 3)).window).toMatchObject({ sampled: 0 });
    const { runId } = await scheduled(deployment, monitor, 4);
    expect(judged.sort()).toEqual(['a b c', 'a c', 'help', 'help thanks']);

    const run = await store.runs.get(runId);
    const rates = await collect(pooledRates(store, run, run.spec.config.scorers[0], 2));
    expect(rates).toMatchObject([{ traces: 2, sessions: true, passRate: 0.5 }]);
  });
});

test('one that never goes idle is scored after a day, one that is going on waits, and one too large is an error', async () => {
  const { monitor, judged } = watching();
  await withDeployment(monitor, async (deployment) => {
    const now = (Date.now() - at(0)) / 60_000;
    const plain = (sessionId, count, minuteOf) =>
      Array.from({ length: count }, (_, n) => ({
        ...chatSpan(`${sessionId}${n}`, at(minuteOf(n))),
        resource: { 'session.id': sessionId },
      }));
    const spans = [
      ...plain('busy', 90, (n) => n * 20),
      ...plain('huge', 1001, () => -9),
      ...plain('open', 1, () => now - 1),
    ];
    await deployment.store.spans.save({ spans });
    expect((await runWindow(deployment, monitor, 0, 24 * 60)).rows.total).toBe(0);
    await runWindow(deployment, monitor, 24 * 60, 25 * 60);
    expect(judged.map((said) => said.split(' ').length)).toEqual([73]);
    expect((await runWindow(deployment, monitor, now - 60, now)).rows.total).toBe(0);
    expect(await deployment.rows((await runWindow(deployment, monitor, -60, 0)).runId)).toMatchObject([
      { id: 'huge', cause: 'SessionTooLarge', error: expect.stringContaining('1,001 traces, and the limit is 1,000') },
    ]);
  });
});

test('the rate, the cap and the filter keep or drop whole sessions', async () => {
  const filter = ({ messages }) => messages[0].content !== 'test';
  const [sampled, capped] = [watching({ sampleRate: 0.5, filter }), watching({ maxTraces: 3, filter })];
  await withDeployment([sampled.monitor, capped.monitor], async (deployment) => {
    const spans = Array.from({ length: 40 }, (_, n) =>
      sessionSpans(`s${n}`, turns([1, n % 4 ? 'a' : 'test'], [2, 'b'], [3, 'c'])),
    );
    await deployment.store.spans.save({ spans: spans.flat() });
    const { window } = await runWindow(deployment, sampled.monitor, 0, 60);
    expect(window.seen).toBe(40);
    expect(Math.abs(window.sampled + window.filtered - 20)).toBeLessThan(10);
    expect(sampled.judged).toEqual(Array(window.sampled).fill('a b c'));
    await runWindow(deployment, capped.monitor, 0, 60);
    expect(capped.judged).toEqual(Array(3).fill('a b c'));
  });
});

test('retention erases a session by its last trace, keeps its score, and lets it resume', async () => {
  const { monitor, judged } = watching();
  await withDeployment(monitor, async (deployment) => {
    const { store } = deployment;
    const isErased = async (runId) => (await deployment.rows(runId)).map(({ forgotten }) => forgotten === true);
    const spans = sessionSpans('s', turns([0, 'a'], [1, 'b'], [100, 'c'], [101, 'thanks']));
    await store.spans.save({ spans: spans.slice(0, 3) }, new Date(1));
    await store.spans.save({ spans: spans.slice(3) });
    const first = await runWindow(deployment, monitor, 0, 60);
    await eraseAgedTraces(store, monitor.key, at(50));
    expect(await isErased(first.runId)).toEqual([true]);
    expect(await store.spans.count(spans.map(({ traceId }) => traceId))).toBe(2);
    expect((await runWindow(deployment, monitor, 0, 60)).rows).toMatchObject({ total: 1, failed: 1 });

    const { runId } = await runWindow(deployment, monitor, 60, 120);
    expect(judged).toEqual(['a b', 'a b c thanks']);
    await expireTraces(store, new Date(2));
    expect(await isErased(runId)).toEqual([false]);
    await expireTraces(store, new Date(Date.now() + 1));
    expect(await isErased(runId)).toEqual([true]);
  });
});

test('a judge sees every turn, and the commands slice and export what was scored', async () => {
  const model = await startModelServer(() => '{"score":1,"reasoning":"Fine."}');
  const kind = judge('kind', { model: openaiCompatible({ baseUrl: model.url, model: 'm' }), rubric: 'It is kind.' });
  const [{ monitor }, byTrace] = [watching({ scorers: [kind] }), watching({ sessions: undefined })];
  await withDeployment([monitor, byTrace.monitor], async (deployment) => {
    const spans = sessionSpans('s', turns([0, 'first'], [1, 'again'], [2, 'again']), { 'user.id': 'ann' });
    await deployment.store.spans.save({ spans: [...spans, chatSpan('alone', at(70))] });
    const { runId } = await runWindow(deployment, monitor, 0, 60);
    expect(model.calls).toHaveLength(1);
    expect(JSON.stringify(model.calls[0].body).match(/About \w+/g)).toEqual(
      ['first', 'again', 'again', 'again'].map((text) => `About ${text}`),
    );

    const { call } = project({}, { EVALS_DATABASE_URL: deployment.location });
    const exported = { id: 's', input: ['first', 'again', 'again'], metadata: { sessionId: 's' } };
    expect((await call(['show', runId, '--dataset'])).json).toMatchObject([exported]);
    expect((await call(['traces', 'list', '--monitor', monitor.key, '--dataset'])).json).toMatchObject([exported]);

    const { runId: empty } = await runWindow(deployment, monitor, 180, 240);
    expect((await call(['traces', 'list', '--monitor', monitor.key])).stdout).toMatch(/^Session +Time/);
    const site = await listen(dashboard(deployment.store), { port: 0 });
    try {
      const paths = [
        links.monitor(monitor.key),
        links.run(runId),
        links.run(empty),
        links.row(runId, 0),
        links.review({ monitor: monitor.key }),
      ];
      for (const path of [...paths, `${paths[0]}?range=all`]) {
        const html = await (await send(site.url + path)).body.text();
        const text = html.replace(/<(script|style)\b.*?<\/\1>|<[^>]*>/gs, ' ');
        expect(text).toMatch(/session/i);
        expect(text.match(/\w* traces\b|\bTrace\b/gi)).toBeNull();
      }
    } finally {
      await site.close();
    }

    const traces = await runWindow(deployment, byTrace.monitor, 0, 120);
    const slices = async (run, by) =>
      Object.fromEntries((await call(['show', run, '--by', by, '--json'])).json.map((s) => [s.value, s.rows.total]));
    expect(await slices(traces.runId, 'sessionId')).toEqual({ s: 3, null: 1 });
    expect(await slices(runId, 'userId')).toEqual({ ann: 1 });
    await call(['report', traces.runId, 'bundle']);
    expect(await slices('bundle', 'userId')).toEqual({ ann: 3, null: 1 });
  });
  await model.close();
});

test.each([
  ['sessions', { idle: '30m' }],
  ['traces', undefined],
])("a rescore of a monitor's %s gives scorers what its window did", async (_, sessions) => {
  const model = await startModelServer(() => '{"score":1,"reasoning":"Fine."}');
  const traces = [];
  const scorers = [
    judge('kind', { model: openaiCompatible({ baseUrl: model.url, model: 'm' }), rubric: 'It is kind.' }),
    scorer('any', ({ trace }) => traces.push(trace) > 0),
    latency(),
  ];
  const { monitor } = watching({ scorers, sessions, concurrency: 1 });
  const given = () => [
    model.calls
      .splice(0)
      .map(({ body }) => JSON.stringify(body))
      .sort(),
    traces.splice(0).sort((a, b) => a.traceId.localeCompare(b.traceId)),
  ];
  const statusesOf = (rows) => rows.map(({ scores }) => scores.map(({ status }) => status).join()).sort();
  const [store, bundle] = [newFile(), join(tempFolder(), 'bundle')];
  const watch = async (deployment) => {
    const textless = { ...chatSpan('textless', at(2)), attributes: { 'gen_ai.operation.name': 'chat' } };
    const failed = chatSpan('failed', at(3));
    Object.assign(failed.attributes, { 'workflow.run_id': 'r', 'workflow.status': 'failed' });
    await deployment.store.spans.save({
      spans: [...sessionSpans('s', turns([0, 'first'], [1, 'again']), { 'user.id': 'ann' }), textless, failed],
    });
    const { runId } = await runWindow(deployment, monitor, 0, 60);
    return { runId, statuses: statusesOf(await deployment.rows(runId)) };
  };
  try {
    const { runId, statuses } = await withDeployment(monitor, watch, { store });
    expect([...new Set(statuses)]).toEqual(['error,error,passed', 'passed,passed,passed', 'skipped,skipped,passed']);
    const first = given();
    await project({}, { EVALS_DATABASE_URL: store }).call(['report', runId, bundle]);
    const rescoreAll = async ({ run, rows }) => {
      for (const [at, rescore] of [{ runId }, { bundle }, { runId: `${runId}-0` }].entries()) {
        await run(monitor.key, { id: `${runId}-${at}`, rescore, cache: false });
        expect(given()).toEqual(first);
        expect(statusesOf(await rows(`${runId}-${at}`))).toEqual(statuses);
      }
    };
    await withDeployment(defineEvaluation({ key: monitor.key, task: () => '', scorers }), rescoreAll, { store });
  } finally {
    await model.close();
  }
});

test('a source that cannot list by session, and an idle time with no unit, are refused', () => {
  const source = { list: async function* () {}, read: async () => [] };
  expect(() => watching({ source })).toThrow('sessions: the source cannot list traces by session');
  expect(() => watching({ sessions: { idle: 30 } })).toThrow("with its unit, as in '30m'");
  expect(() => watching({ sessions: true })).toThrow("such as { idle: '30m' }");
});
