import type { Hono } from 'hono';
import { datasetRowOfTrace } from '../../report/dataset-rows';
import { AnnotationIndex } from '../../runs/annotation';
import { readMonitorTraces } from '../../store/monitor-traces';
import { datasetDownload } from './dataset-download';
import { monitorPage } from './monitor/page';
import { traceQueryOf } from './monitor/recent-traces';
import { readStatus } from './monitor/status';
import { MONITOR_STYLES } from './monitor/styles';
import { viewOf } from './monitor/view';
import { notFound, type Site } from './site';

export function addMonitorRoutes(app: Hono, site: Site): void {
  async function findMonitor(key: string) {
    const status = await readStatus(site, key);
    if (status.windows.length === 0 && typeof status.schedule !== 'object')
      throw notFound(`No monitor "${key}" was found in namespace "${site.store.namespace}".`);
    return status;
  }

  app.get('/monitors/:key/dataset', async (context) => {
    const key = context.req.param('key');
    const query = traceQueryOf(viewOf(context.req.query(), await findMonitor(key)));
    const annotations = new AnnotationIndex(await site.store.annotations.list(key));
    async function* rows() {
      for await (const { row } of readMonitorTraces(site.store, key, query))
        yield datasetRowOfTrace(row, annotations.correctionOf(row));
    }
    return datasetDownload(key, rows());
  });

  app.get('/monitors/:key', async (context) => {
    const key = context.req.param('key');
    const status = await findMonitor(key);
    const content = await monitorPage(site, status, viewOf(context.req.query(), status));
    const title = `${status.health.title} · ${key}`;
    const within = { key, kind: 'monitor' } as const;
    return context.html(site.page({ title, within, live: true, styles: [MONITOR_STYLES] }, content));
  });
}
