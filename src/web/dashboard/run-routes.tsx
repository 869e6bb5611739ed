import type { Context, Hono } from 'hono';
import type { RowLinks } from '../../report/html/row';
import { RunPage } from '../../report/html/run-page';
import type { RunRecord } from '../../runs/run';
import { findRun } from '../../store/find-run';
import { openStoredRun, readRowResults } from '../../store/stored-run';
import { links, wholeNumber } from './links';
import { notFound, ownerOf, type Site } from './site';
import { RowView } from './views';

const evidenceLinks = ({ id }: RunRecord): RowLinks => ({
  evidence: ({ index }, { path }) => links.evidence(id, index, path),
});

/** A run, its rows and their evidence. */
export function addRunRoutes(app: Hono, site: Site): void {
  const { store } = site;

  async function findRow({ req }: Context) {
    const run = await findRun(store, req.query('run') ?? '');
    const index = wholeNumber(req.query('index')) ?? run.total;
    const range = { from: index, to: Math.min(index + 1, run.total) };
    for await (const row of readRowResults(store, run, range)) return { run, row };
    throw notFound(`Run "${run.id}" has no such row.`);
  }

  app.get('/run', async (context) => {
    const record = await site.settle(await findRun(store, context.req.query('id') ?? ''));
    const run = await openStoredRun(store, record);
    const workflowUrl = site.workflowUrl(record);
    const runPage = new RunPage(run, {
      banner: site.banner(ownerOf(record)),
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
    const view = <RowView run={run} row={row} rowLinks={evidenceLinks(run)} />;
    return context.html(site.page({ title: row.id, within: ownerOf(run) }, view));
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
      'content-security-policy': "default-src 'none'; sandbox",
    });
  });
}
