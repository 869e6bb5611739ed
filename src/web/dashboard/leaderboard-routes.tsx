import type { Hono } from 'hono';
import { type Line, rankRuns } from '../../analysis/leaderboard';
import { invalidInput } from '../../errors/errors';
import { leaderboardContent } from '../../report/html/leaderboard';
import type { RunRecord } from '../../runs/run';
import { MAX_VARIANTS } from '../../runs/variants';
import { findRun } from '../../store/find-run';
import { links } from './links';
import { RUN_PICKER_STYLES, RunPicker } from './run-picker';
import { ownerOf, type Site } from './site';

/** Any runs in one table, as a matrix gives it. */
export function addLeaderboardRoutes(app: Hono, site: Site): void {
  const { store } = site;

  app.get('/compare/runs', async (context) => {
    const references = new Set(context.req.queries('run'));
    if (references.size > MAX_VARIANTS) throw invalidInput(`Pick at most ${MAX_VARIANTS} runs.`);
    const picked: RunRecord[] = [];
    for (const reference of references) {
      const record = await findRun(store, reference);
      if (!picked.some(({ id }) => id === record.id)) picked.push(await site.settle(record));
    }
    const [first, second] = picked;
    if (first === undefined || second === undefined) throw invalidInput('Go back, and pick at least two runs.');

    const runs = [];
    for (const record of picked) runs.push(await site.open(record));
    const runHref = ({ run }: Line) => links.run(run.summary.runId);
    const { children, styles, ...frame } = await leaderboardContent({
      board: await rankRuns(runs),
      picker: <RunPicker runs={await site.records(first.key, MAX_VARIANTS)} picked={picked} />,
      runHref,
      rowHref: ({ run }, { index }) => links.row(run.summary.runId, index),
    });
    return context.html(
      site.page({ ...frame, within: ownerOf(first), styles: [...styles, RUN_PICKER_STYLES] }, children),
    );
  });
}
