import type { Hono } from 'hono';
import { wholeNumber } from './links';
import type { Site } from './site';
import { type KeyOverview, Overview, OVERVIEW_RUNS, PAGE_RUNS, RunList } from './views';

/** The home page, and each evaluation's list of runs. */
export function addListRoutes(app: Hono, site: Site): void {
  app.get('/', async (context) => {
    const keys: KeyOverview[] = [];
    for (const { key, runs: count } of await site.store.runs.keys())
      keys.push({ key, count, runs: await site.listRuns(key, OVERVIEW_RUNS + 1) });
    return context.html(site.page({ title: 'temporal-evals', live: true }, <Overview keys={keys} />));
  });

  app.get('/evaluations/:key', async (context) => {
    const key = context.req.param('key');
    const number = wholeNumber(context.req.query('page')) || 1;
    const runs = await site.listRuns(key, PAGE_RUNS + 1, (number - 1) * PAGE_RUNS);
    const within = { key, kind: runs[0]?.record.spec.kind ?? 'evaluation' };
    return context.html(
      site.page({ title: key, within, live: true }, <RunList name={key} runs={runs} page={number} />),
    );
  });
}
