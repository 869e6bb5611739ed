import type { Hono } from 'hono';
import { monitorPage } from './monitor/page';
import { readStatus } from './monitor/status';
import { MONITOR_STYLES } from './monitor/styles';
import { viewOf } from './monitor/view';
import { notFound, type Site } from './site';

export function addMonitorRoutes(app: Hono, site: Site): void {
  app.get('/monitors/:key', async (context) => {
    const key = context.req.param('key');
    const status = await readStatus(site, key);
    if (status.windows.length === 0 && typeof status.schedule !== 'object')
      throw notFound(`No monitor "${key}" was found in namespace "${site.store.namespace}".`);
    const content = await monitorPage(site, status, viewOf(context.req.query(), status));
    const title = `${status.health.title} · ${key}`;
    const within = { key, kind: 'monitor' } as const;
    return context.html(site.page({ title, within, live: true, styles: [MONITOR_STYLES] }, content));
  });
}
