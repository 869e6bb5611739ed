import { raw } from 'hono/html';
import { canBeAnnotated } from '../../analysis/annotated-rows';
import { Classifications } from '../../analysis/classifications';
import { fullTextOf } from '../../client/run-ending';
import { Changes } from '../../report/html/changes';
import { toHtml } from '../../report/html/page';
import { Row } from '../../report/html/row';
import type { RowLinks } from '../../report/html/row-parts';
import type { RowQuery } from '../../report/html/row-query';
import { RowSection, type ViewHref } from '../../report/html/row-section';
import type { HeadingOptions } from '../../report/html/run-heading';
import { readRunContent, RunSections } from '../../report/html/run-sections';
import type { RunReader } from '../../runs/reader';
import type { RunRecord } from '../../runs/run';
import { readTrials } from '../../runs/trials';
import type { Comparison } from '../../steps/comparison';
import { openStoredRun } from '../../store/stored-run';
import { formatCount } from '../../text/text';
import { findRows } from './find-rows';
import { links } from './links';
import type { Site } from './site';
import { evidenceLinks } from './whole-row';

/** The characters of a row's text that are sent. A search reads all of it, and what it finds is among them. */
const ROW_BUDGET = 30_000;

/** The HTML of the rows that a query asks for. */
export async function readPageOfRows(
  { uiUrl }: Site,
  record: RunRecord,
  run: RunReader,
  query: RowQuery,
  signal: AbortSignal,
) {
  const matches = await findRows(run, query, signal);
  const rowLinks: RowLinks = { ...evidenceLinks(record), uiUrl, whole: ({ index }) => links.row(record.id, index) };
  const rows: string[] = [];
  for await (const row of readTrials(run, matches.indexes))
    rows.push(toHtml(<Row row={row} config={run.config} budget={ROW_BUDGET} links={rowLinks} query={query} />));
  return { rows, matches };
}

export async function runView(site: Site, record: RunRecord, query: RowQuery, signal: AbortSignal) {
  const run = await openStoredRun(site.store, record);
  const { summary } = run;
  const content = await readRunContent(run);
  const { rows, matches } = await readPageOfRows(site, record, run, query, signal);
  const viewHref: ViewHref = (view) => links.rows(record.id, view);
  return (
    <RunSections
      content={content}
      classifications={await Classifications.of(run)}
      viewHref={viewHref}
      heading={await headingOf(site, record)}
      changes={summary.comparison && (await changesOf(site, summary.comparison))}
    >
      <RowSection
        content={content}
        counts={summary.rows}
        query={query}
        matches={matches}
        datasetPath={links.runDataset}
      >
        {raw(rows.join(''))}
      </RowSection>
    </RunSections>
  );
}

async function headingOf(site: Site, record: RunRecord): Promise<HeadingOptions> {
  const { id, failure, spec } = record;
  const workflowUrl = site.workflowUrl(record);
  const canReview = record.total > 0 && spec.config.scorers.some(canBeAnnotated);
  const fullText = failure && (await fullTextOf(site.store, id, failure.type));
  return {
    facts: [
      ['Temporal', workflowUrl && <a href={workflowUrl}>Open the workflow</a>],
      ['Review', canReview ? <a href={links.review({ run: id })}>Annotate rows</a> : undefined],
    ],
    rescoredHref: spec.rescore && 'runId' in spec.rescore ? links.run(spec.rescore.runId) : undefined,
    failureText: fullText === failure?.message ? undefined : fullText,
  };
}

/** A baseline that was a bundle is not in the store, so only the ids of the rows are known. */
async function changesOf({ store }: Site, comparison: Comparison) {
  const { base, candidate, flipped } = comparison;
  if ((await store.runs.find(base.runId)) === undefined) return <Changes comparison={comparison} changes={[]} />;
  // The pair was accepted once, under whatever share was asked for then.
  const href = links.comparison({ base: base.runId, candidate: candidate.runId, minPaired: 0 });
  return (
    <p class="note">
      Flipped rows: {formatCount(flipped.worse)} to failing, {formatCount(flipped.better)} to passing.{' '}
      <a href={href}>See what changed</a>
    </p>
  );
}
