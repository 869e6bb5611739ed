import type { Hono } from 'hono';
import { compareRuns } from '../../analysis/compare-runs';
import { ComparisonArticle } from '../../report/html/comparison';
import { findBaseline, findRun } from '../../store/find-run';
import { openStoredRun } from '../../store/stored-run';
import { links } from './links';
import { ownerOf, type Site } from './site';

export function addComparisonRoutes(app: Hono, site: Site): void {
  const { store } = site;

  app.get('/compare', async (context) => {
    const { base: baseName = '', candidate: candidateName = '', minPaired } = context.req.query();
    const settings = { minPaired: minPaired === undefined ? undefined : Number(minPaired) };
    const record = await findRun(store, candidateName);
    const base = await openStoredRun(store, await findBaseline(store, baseName, record.id));
    const candidate = await openStoredRun(store, record);
    const { comparison, readChanges } = await compareRuns(base, candidate, settings);
    const article = <ComparisonArticle comparison={comparison} changes={await readChanges()} runHref={links.run} />;
    return context.html(site.page({ title: `Comparison: ${record.key}`, within: ownerOf(record) }, article));
  });
}
