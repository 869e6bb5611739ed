import type { Hono } from 'hono';
import type { Child } from 'hono/jsx';
import type { ChangedRow, ChangeGroup } from '../../analysis/changed-rows';
import { compareRuns } from '../../analysis/compare-runs';
import { sliceComparison } from '../../analysis/slices';
import { isFailure } from '../../errors/errors';
import { ComparisonArticle } from '../../report/html/comparison';
import { Difference } from '../../report/html/difference';
import type { PageAssets } from '../../report/html/page';
import { outputText, type RunReader } from '../../runs/reader';
import type { RunRecord } from '../../runs/run';
import { findBaseline, findRun } from '../../store/find-run';
import { openToCompare } from '../../store/stored-run';
import { formatCount } from '../../text/text';
import { COMPARE_FORM_STYLES, CompareForm } from './compare-form';
import { links, wholeNumber } from './links';
import { ownerOf, type Site } from './site';
import { findRow, WholeRow } from './whole-row';

const PAGE_FLIPS = 100;
const ASSETS: PageAssets = { styles: [COMPARE_FORM_STYLES], scripts: ['comparison'] };

export function addComparisonRoutes(app: Hono, site: Site): void {
  const { store } = site;

  async function pickerOf(base: RunRecord, candidate: RunRecord, minPaired?: string) {
    const runs = [];
    for (const key of new Set([candidate.key, base.key])) runs.push(...(await site.records(key)));
    return <CompareForm runs={runs} base={base.id} candidate={candidate.id} minPaired={minPaired} isLinked />;
  }

  app.get('/compare', async (context) => {
    const { open = '', ...query } = context.req.query();
    const candidate = await site.settle(await findRun(store, query.candidate ?? ''));
    const base = await findBaseline(store, query.base ?? '', candidate.id);
    const picker = await pickerOf(base, candidate, query.minPaired);
    const frame = { title: `Comparison: ${candidate.key}`, within: ownerOf(candidate), ...ASSETS };
    const runs = [await openToCompare(store, base), await openToCompare(store, candidate)] as const;
    try {
      const minPaired = query.minPaired === undefined ? undefined : Number(query.minPaired);
      const { comparison, readChanges } = await compareRuns(...runs, { minPaired });
      const { flipped } = comparison;
      const openIds = await idsAt(runs[1], open);
      const skip = {
        worse: skipOf(query.worse, flipped.worseIds, openIds),
        better: skipOf(query.better, flipped.betterIds, openIds),
      };
      const view = { ...query, base: base.id, candidate: candidate.id };
      const footer = ({ worse }: ChangeGroup) => {
        const way = worse ? 'worse' : 'better';
        const hrefOf = (page: number) => links.comparison({ ...view, [way]: page }, `${candidate.key}-${way}`);
        return <FlipPager skipped={skip[way]} count={flipped[way]} hrefOf={hrefOf} />;
      };
      const wholeHref = (row: ChangedRow) =>
        links.comparedRow(base.id, row.baseIndex, candidate.id, row.candidateIndex);
      const rowsHref = (rows: Record<string, string>) => links.rows(candidate.id, rows);
      const changes = await readChanges({ most: PAGE_FLIPS, skip });
      const slicings = await sliceComparison(...runs);
      return context.html(
        site.page(
          frame,
          <ComparisonArticle {...{ comparison, changes, slicings, picker, footer, wholeHref, rowsHref }} />,
        ),
      );
    } catch (error) {
      if (!isFailure(error, 'NotComparable')) throw error;
      return context.html(site.page(frame, <Refusal message={error.message}>{picker}</Refusal>), 422);
    }
  });

  app.get('/compare/row', async (context) => {
    const query = context.req.query();
    const base = await findRow(store, query.base, query.baseIndex);
    const candidate = await findRow(store, query.candidate, query.candidateIndex);
    const view = (
      <>
        <h1>Row {candidate.row.id}</h1>
        <p class="note">The two outputs, with their differences marked, and then all of the row in each run.</p>
        <div class="card">
          <div class="detail">
            <Difference base={outputText(base.row)} candidate={outputText(candidate.row)} />
          </div>
        </div>
        <div class="grid wide">
          <section>
            <h2>Baseline</h2>
            <WholeRow {...base} />
          </section>
          <section>
            <h2>Candidate</h2>
            <WholeRow {...candidate} />
          </section>
        </div>
      </>
    );
    return context.html(site.page({ title: candidate.row.id, within: ownerOf(candidate.run), ...ASSETS }, view));
  });
}

async function idsAt(run: RunReader, indexes: string): Promise<Set<string>> {
  const ids = new Set<string>();
  for await (const { id } of run.rowsAt(indexes.split(',').flatMap((index) => wholeNumber(index) ?? []))) ids.add(id);
  return ids;
}

/** The rows before the page that has an open row, or else before the one asked for. A page past the end is the last. */
function skipOf(page: string | undefined, ids: string[], openIds: Set<string>): number {
  const place = ids.findIndex((id) => openIds.has(id));
  const wanted = place >= 0 ? Math.floor(place / PAGE_FLIPS) + 1 : (wholeNumber(page) ?? 1);
  return Math.max(0, Math.min(wanted, Math.ceil(ids.length / PAGE_FLIPS)) - 1) * PAGE_FLIPS;
}

function FlipPager({ skipped, count, hrefOf }: { skipped: number; count: number; hrefOf: (page: number) => string }) {
  const page = skipped / PAGE_FLIPS + 1;
  const last = Math.min(skipped + PAGE_FLIPS, count);
  return count <= PAGE_FLIPS ? null : (
    <div class="controls pager">
      <p class="muted">{`Showing ${formatCount(skipped + 1)}–${formatCount(last)} of ${formatCount(count)}`}</p>
      {page > 1 && <a href={hrefOf(page - 1)}>Previous</a>}
      {last < count && <a href={hrefOf(page + 1)}>Next</a>}
    </div>
  );
}

const Refusal = ({ message, children }: { message: string; children: Child }) => (
  <>
    <h1>These runs cannot be compared</h1>
    {children}
    <p class="card padded verdict">{message}</p>
  </>
);
