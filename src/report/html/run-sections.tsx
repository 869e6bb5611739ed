import type { Child } from 'hono/jsx';
import { calibrateAll } from '../../analysis/calibration';
import type { ChangedRow } from '../../analysis/changed-rows';
import type { Classifications } from '../../analysis/classifications';
import { sliceRun } from '../../analysis/slices';
import type { RunConfig } from '../../runs/config';
import type { RunReader } from '../../runs/reader';
import { NumberList } from '../../stats/number-list';
import { clip } from '../../text/text';
import { runView } from '../views/run';
import { slicingView } from '../views/slices';
import { CalibrationSection } from './calibration';
import { ComparedScorers } from './comparison';
import { Confusion } from './confusion';
import { Kinds } from './kinds';
import { Field } from './page';
import type { ViewHref } from './row-section';
import { Errors } from './run-errors';
import { type HeadingOptions, RunHeading } from './run-heading';
import { Scorers } from './run-scorers';
import { Slices } from './slices';

/** A run is not sliced while it changes, since a live page would read all of its rows again and again. */
export async function readSlicings(run: RunReader) {
  const { status, trials } = run.summary;
  return status === 'running' ? [] : (await sliceRun(run)).map((slicing) => slicingView(slicing, trials));
}

/** A run's view, with what only a page has room for. */
export async function readRunContent(run: RunReader, changes?: ChangedRow[]) {
  const scores = run.summary.scorers.map(() => new NumberList(run.summary.rows.total));
  const view = await runView(run, {
    changes,
    onHead(head) {
      for (const [position, { score }] of head.scores.entries()) if (score !== undefined) scores[position]?.push(score);
    },
  });
  return {
    view,
    scores: scores.map(({ values }) => values),
    slicings: await readSlicings(run),
    calibrations: await calibrateAll(run),
  };
}

export type RunContent = Awaited<ReturnType<typeof readRunContent>>;

interface RunSectionsProps {
  content: RunContent;
  classifications: Classifications;
  viewHref: ViewHref;
  heading?: HeadingOptions;
  /** The rows that differ from the baseline, or a way to them. */
  changes: Child;
  /** The `RowSection`. */
  children: Child;
}

/** The sections of a run's page, in the report and on the dashboard alike. */
export function RunSections({ content, classifications, viewHref, heading, changes, children }: RunSectionsProps) {
  const { view, scores, slicings, calibrations } = content;
  const { run, comparison } = view;
  return (
    <>
      <RunHeading view={view} viewHref={viewHref} {...heading} />
      <Scorers view={view} scores={scores} viewHref={viewHref} />
      <Kinds kinds={view.kinds} rowsHref={viewHref} isOwnPage />
      {calibrations.map((calibration) => (
        <CalibrationSection calibration={calibration} />
      ))}
      <Confusion classifications={classifications} />
      {comparison && (
        <section id="baseline">
          <h2>
            Against the baseline <span class="muted">{comparison.comparison.base.runId}</span>
          </h2>
          <ComparedScorers view={comparison} />
          {changes}
          <Kinds kinds={comparison.kinds} title="Kinds of failure, against the baseline" />
        </section>
      )}
      <Slices slicings={slicings} viewHref={viewHref} />
      <Errors view={view} viewHref={viewHref} />
      {children}
      <Configuration config={run.config} />
    </>
  );
}

const Configuration = ({ config }: { config: RunConfig }) => (
  <details class="group" id="configuration">
    <summary>Configuration</summary>
    <div class="card">
      <div class="detail">
        {config.generation.messages?.map(({ role, content }) => (
          <Field name={`Prompt: ${role}`} text={clip(content, 50_000)} />
        ))}
        <Field name="As recorded" text={clip(JSON.stringify(config, null, 2), 50_000)} />
      </div>
    </div>
  </details>
);
