import type { Child } from 'hono/jsx';
import type { Calibration } from '../../analysis/calibration';
import type { Classifications } from '../../analysis/classifications';
import type { Slicing } from '../../analysis/slices';
import { clip } from '../../common/text';
import type { RunConfig } from '../../runs/config';
import type { RunReader } from '../../runs/reader';
import { CalibrationSection } from './calibration';
import { ComparedScorers } from './comparison';
import { Confusion } from './confusion';
import { Field } from './page';
import type { ViewHref } from './row-section';
import { Errors } from './run-errors';
import type { RunFigures } from './run-figures';
import { type HeadingOptions, RunHeading } from './run-heading';
import { Scorers } from './run-scorers';
import { Slices } from './slices';

interface RunViewProps {
  run: RunReader;
  figures: RunFigures;
  classifications: Classifications;
  calibrations: Calibration[];
  slicings: Slicing[];
  /** From `readErrorMessages`. */
  errorMessages: Map<string, string>;
  viewHref: ViewHref;
  heading?: HeadingOptions;
  /** The rows that differ from the baseline, or a way to them. */
  changes: Child;
  /** The `RowSection`. */
  children: Child;
}

/** The sections of a run's page, in the report and on the dashboard alike. */
export function RunView({
  run,
  figures,
  classifications,
  calibrations,
  slicings,
  errorMessages,
  viewHref,
  heading,
  changes,
  children,
}: RunViewProps) {
  const { comparison, errors } = run.summary;
  return (
    <>
      <RunHeading run={run} viewHref={viewHref} {...heading} />
      <Scorers run={run} figures={figures} viewHref={viewHref} />
      {calibrations.map((calibration) => (
        <CalibrationSection calibration={calibration} />
      ))}
      <Confusion classifications={classifications} />
      {comparison && (
        <section id="baseline">
          <h2>
            Against the baseline <span class="muted">{comparison.base.runId}</span>
          </h2>
          <ComparedScorers comparison={comparison} />
          {changes}
        </section>
      )}
      <Slices slicings={slicings} trials={run.summary.trials} />
      <Errors errors={errors} messages={errorMessages} figures={figures} viewHref={viewHref} />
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
