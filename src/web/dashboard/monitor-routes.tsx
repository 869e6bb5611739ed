import type { Hono } from 'hono';
import { monitorView } from './monitor';
import { notFound, type Site } from './site';

const TREND_RUNS = 300;

export function addMonitorRoutes(app: Hono, site: Site): void {
  app.get('/monitors/:key', async (context) => {
    const key = context.req.param('key');
    const runs = (await site.listRuns(key, TREND_RUNS)).filter(({ record }) => record.spec.kind === 'monitor');
    if (runs.length === 0) throw notFound(`"${key}" is not a monitor.`);
    const view = await monitorView(site.store, key, runs);
    return context.html(site.page({ title: key, within: { key, kind: 'monitor' }, live: true }, view));
  });
}
