import { type Context, Hono } from 'hono';
import type { Child } from 'hono/jsx';
import { EvalsError, evalsError } from '../../common/errors';
import { compareRuns } from '../../analysis/compare-runs';
import { comparisonPage } from '../../report/html/comparison';
import { CONTENT_POLICY, pageHtml } from '../../report/html/page';
import type { RowLinks } from '../../report/html/row';
import { RunPage } from '../../report/html/run-page';
import type { RunRecord } from '../../runs/run';
import { type ClientSource, settleIfAbandoned } from '../../runtime/abandoned-runs';
import { findBaseline, findRun } from '../../store/find-run';
import type { Store } from '../../store/store';
import { openStoredRun, readRowResults, summarizeQuickly } from '../../store/stored-run';
import { links, workflowLink } from './links';
import { monitorView } from './monitor';
import type { ListedRun } from './run-table';
import { Banner, type KeyOverview, Overview, OVERVIEW_RUNS, PAGE_RUNS, Problem, RowView, RunList } from './views';

const TREND_RUNS = 300;

const HEADERS = {
  'content-security-policy': `${CONTENT_POLICY}; frame-ancestors 'none'`,
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

const REFUSALS = new Map<string, { status: 400 | 404 | 422; title: string }>([
  ['InvalidInput', { status: 400, title: 'Bad request' }],
  ['RunNotFound', { status: 404, title: 'Not found' }],
  ['NotComparable', { status: 422, title: 'These runs cannot be compared' }],
]);

const notFound = (message: string): EvalsError => evalsError('RunNotFound', message);

export interface DashboardOptions {
  /** The Temporal UI's address. Without it there are no links to workflows. */
  uiUrl?: string;
  /** Lets it see that a running run's workflow is gone. */
  findClient?: ClientSource;
  /** Hears why a page failed. The browser is not told. */
  onError?: (error: unknown) => void;
}

/** Read-only pages about the runs of the store's namespace. */
export function dashboard(store: Store, options: DashboardOptions = {}): Hono {
  const { uiUrl, findClient = () => Promise.resolve(undefined), onError } = options;
  const { namespace } = store;
  const bannerOf = (within?: RunRecord) => <Banner namespace={namespace} within={within} />;
  const page = (title: string, children: Child, within?: RunRecord): string =>
    pageHtml({ title, banner: bannerOf(within), children });
  const workflowUrlOf = ({ spec }: RunRecord) => uiUrl && workflowLink(uiUrl, namespace, spec.workflowId);
  const evidenceLinks = ({ id }: RunRecord): RowLinks => ({
    evidence: ({ index }, { path }) => links.evidence(id, index, path),
  });

  async function listRuns(key: string, limit: number, skip = 0): Promise<ListedRun[]> {
    const runs: ListedRun[] = [];
    for await (const stored of store.runs.list({ key })) {
      if (skip-- > 0) continue;
      const record = await settleIfAbandoned(store, stored, findClient);
      runs.push({ record, summary: await summarizeQuickly(store, record), workflowUrl: workflowUrlOf(record) });
      if (runs.length === limit) break;
    }
    if (runs.length === 0) throw notFound(`There are no such runs of "${key}" in namespace "${namespace}".`);
    return runs;
  }

  async function findRow({ req }: Context) {
    const run = await findRun(store, req.query('run') ?? '');
    const index = wholeNumber(req.query('index')) ?? run.total;
    const range = { from: index, to: Math.min(index + 1, run.total) };
    for await (const row of readRowResults(store, run, range)) return { run, row };
    throw notFound(`Run "${run.id}" has no such row.`);
  }

  const app = new Hono();
  app.get('*', async (context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    await next();
  });

  app.get('/', async (context) => {
    const keys: KeyOverview[] = [];
    for (const { key, runs: count } of await store.runs.keys())
      keys.push({ key, count, runs: await listRuns(key, OVERVIEW_RUNS + 1) });
    return context.html(page('temporal-evals', <Overview keys={keys} />));
  });

  app.get('/evaluations/:key', async (context) => {
    const key = context.req.param('key');
    const number = wholeNumber(context.req.query('page')) || 1;
    const runs = await listRuns(key, PAGE_RUNS + 1, (number - 1) * PAGE_RUNS);
    return context.html(page(key, <RunList name={key} runs={runs} page={number} />, runs[0]?.record));
  });

  app.get('/monitors/:key', async (context) => {
    const key = context.req.param('key');
    const runs = (await listRuns(key, TREND_RUNS)).filter(({ record }) => record.spec.kind === 'monitor');
    if (runs.length === 0) throw notFound(`"${key}" is not a monitor.`);
    return context.html(page(key, await monitorView(store, key, runs), runs[0]?.record));
  });

  app.get('/run', async (context) => {
    const record = await settleIfAbandoned(store, await findRun(store, context.req.query('id') ?? ''), findClient);
    const run = await openStoredRun(store, record);
    const workflowUrl = workflowUrlOf(record);
    const runPage = new RunPage(run, {
      banner: bannerOf(record),
      facts: [['Temporal', workflowUrl && <a href={workflowUrl}>Open the workflow</a>]],
      links: { ...evidenceLinks(record), whole: ({ index }) => links.row(record.id, index) },
    });
    for await (const row of run.rows()) {
      if (context.req.raw.signal.aborted) break;
      runPage.add(row);
    }
    return context.body(Buffer.concat([...runPage.render()]), 200, { 'content-type': 'text/html; charset=UTF-8' });
  });

  app.get('/row', async (context) => {
    const { run, row } = await findRow(context);
    return context.html(page(row.id, <RowView run={run} row={row} rowLinks={evidenceLinks(run)} />, run));
  });

  app.get('/evidence', async (context) => {
    const { run, row } = await findRow(context);
    const file = row.evidence?.find(({ path }) => path === context.req.query('path'));
    if (file === undefined) throw notFound('That row has no such evidence.');
    // Only ever a download: a page that a task wrote must not run as this site.
    const name = file.path.replace(/^.*\//s, '').replace(/[^\w.-]/g, '_');
    return context.body(new Uint8Array(await store.blobs.get(run.ref, file.sha256)), 200, {
      'content-type': 'application/octet-stream',
      'content-disposition': `attachment; filename="${name}"`,
    });
  });

  app.get('/compare', async (context) => {
    const { base: baseName = '', candidate: candidateName = '', minPaired } = context.req.query();
    const settings = { minPaired: minPaired === undefined ? undefined : Number(minPaired) };
    const record = await findRun(store, candidateName);
    const base = await openStoredRun(store, await findBaseline(store, baseName, record.id));
    const candidate = await openStoredRun(store, record);
    const { comparison, readChanges } = await compareRuns(base, candidate, settings);
    const shown = { comparison, changes: await readChanges() };
    return context.html(comparisonPage([shown], { banner: bannerOf(record), runHref: links.run }));
  });

  app.get('*', () => {
    throw notFound('There is no such page.');
  });

  app.onError((error, context) => {
    const refusal = EvalsError.is(error) ? REFUSALS.get(error.type) : undefined;
    if (refusal === undefined) onError?.(error);
    const { status, title } = refusal ?? { status: 500 as const, title: 'This page failed' };
    const message = refusal === undefined ? 'The server’s log has the cause.' : error.message;
    return context.html(page(title, <Problem title={title} message={message} />), status);
  });
  return app;
}

const wholeNumber = (text = ''): number | undefined => (/^\d{1,9}$/.test(text) ? Number(text) : undefined);
