import contentDisposition from 'content-disposition';
import type { Context, Hono } from 'hono';
import { readImage } from '../../analysis/pictures';
import { asDataset } from '../../report/dataset-rows';
import { RowQuery } from '../../report/html/row-query';
import { textsOf } from '../../report/html/row-texts';
import type { RunRecord } from '../../runs/run';
import { unitTitleOf } from '../../runs/window-gates';
import { findRun } from '../../store/find-run';
import { hashJson } from '../../text/json';
import { datasetDownload } from './dataset-download';
import { findAllRows } from './find-rows';
import { links } from './links';
import { readPageOfRows, runView } from './run';
import { notFound, ownerOf, type Site } from './site';
import { findRow, WholeRow } from './whole-row';

const queryOf = ({ req }: Context): RowQuery => new RowQuery(new URL(req.url).searchParams);

/** A run that has ended changes only with its record, its annotations and an erasure, so its page need not be made again until then. */
const versionOf = ({ id, status, pass, updatedAt }: RunRecord, revisions: unknown[]): string | undefined =>
  status === 'running' ? undefined : `"${hashJson([id, status, pass, updatedAt, revisions])}"`;

/** A run, its rows and their evidence. */
export function addRunRoutes(app: Hono, site: Site): void {
  const { store } = site;

  app.get('/run', async (context) => {
    const record = await site.settle(await findRun(store, context.req.query('id') ?? ''));
    const version = versionOf(record, [await store.annotations.revision(record.key), await store.rowEraser.revision()]);
    context.header('etag', version);
    if (version !== undefined && version === context.req.header('if-none-match')) return context.body(null, 304);

    const view = await runView(site, record, queryOf(context), context.req.raw.signal);
    const frame = { title: `${record.key}: ${record.id}`, within: ownerOf(record) };
    return context.html(site.page({ ...frame, scripts: ['served-rows'], live: true, version }, view));
  });

  app.get('/run/rows', async (context) => {
    const record = await findRun(store, context.req.query('id') ?? '');
    const run = await site.open(record);
    const { rows, matches } = await readPageOfRows(site, record, run, queryOf(context), context.req.raw.signal);
    return context.json({ html: rows.join(''), count: matches.count, isWhole: matches.isWhole });
  });

  app.get('/run/place', async (context) => {
    const run = await site.open(await findRun(store, context.req.query('id') ?? ''));
    return context.json((await findAllRows(run, queryOf(context))).indexOf(Number(context.req.query('index'))));
  });

  app.get(links.runDataset, async (context) => {
    const record = await findRun(store, context.req.query('id') ?? '');
    const run = await site.open(record);
    return datasetDownload(record.key, asDataset(run, run.rowsAt(await findAllRows(run, queryOf(context)))));
  });

  app.get('/row', async (context) => {
    const { run, row } = await findRow(store, context.req.query('run'), context.req.query('index'));
    const view = (
      <>
        <h1>{`${run.spec.kind === 'monitor' ? unitTitleOf(run.spec) : 'Row'} ${row.id}`}</h1>
        <WholeRow run={run} row={row} uiUrl={site.uiUrl} />
      </>
    );
    return context.html(site.page({ title: row.id, within: ownerOf(run) }, view));
  });

  app.get('/image', async (context) => {
    const { row } = await findRow(store, context.req.query('run'), context.req.query('index'));
    const image = readImage(textsOf(row).images[Number(context.req.query('position'))] ?? '');
    if (image === undefined) throw notFound('That row has no such image.');
    return context.body(new Uint8Array(Buffer.from(image.base64, 'base64')), 200, { 'content-type': image.type });
  });

  app.get('/evidence', async (context) => {
    const { run, row } = await findRow(store, context.req.query('run'), context.req.query('index'));
    const file = row.evidence?.find(({ path }) => path === context.req.query('path'));
    if (file === undefined) throw notFound('That row has no such evidence.');
    // Only ever a download: a page that a task wrote must not run as this site.
    return context.body(new Uint8Array(await store.blobs.get(run.ref, file.sha256)), 200, {
      'content-type': 'application/octet-stream',
      // Browsers guess at a plain name that is not ASCII, so the encoded one always goes with it.
      'content-disposition': contentDisposition(file.path, { fallback: file.path.replace(/[^ -~]/g, '_') }),
      'content-security-policy': "default-src 'none'; sandbox",
    });
  });
}
