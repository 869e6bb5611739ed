import { resultOf } from '../../analysis/window-result';
import { costText } from '../../report/cost-wording';
import { StatusBar } from '../../report/html/charts';
import { Badge, numberColumns, Table } from '../../report/html/page';
import { scorerFigures } from '../../report/views/scorers';
import { formatTime, plural } from '../../report/wording';
import type { RunRecord } from '../../runs/run';
import { type GatedSummary, rowsPassedText, scorersAtFault, shortTitleOf, verdictOf } from '../../runs/verdict';
import { formatCount, oneLine } from '../../text/text';
import { baselineOf, traitsOf } from './compare-form';
import { links } from './links';

/** More are shown only if they kept a run from passing. */
const USUAL_SCORERS = 4;

export interface ListedRun {
  record: RunRecord;
  summary: GatedSummary;
  /** Its page in the Temporal UI. */
  workflowUrl?: string;
}

interface RunTableProps {
  /** Of one key, newest first. */
  runs: ListedRun[];
  shown?: number;
  /** The runs among which to look for each one's baseline, newest first. */
  baselines: RunRecord[];
}

export function RunTable({ runs, shown, baselines }: RunTableProps) {
  const listed = runs.slice(0, shown);
  const records = listed.map(({ record }) => record);
  const allNames = [...new Set(listed.flatMap(({ summary }) => summary.scorers.map(({ name }) => name)))];
  const atFault = new Set(listed.flatMap(({ summary }) => scorersAtFault(summary)));
  const others = allNames.filter((name) => !atFault.has(name));
  const leftOut = others.slice(Math.max(0, USUAL_SCORERS - atFault.size));
  const names = allNames.filter((name) => !leftOut.includes(name));
  const isMonitor = runs[0]?.record.spec.kind === 'monitor';
  const hasCost = listed.some(({ summary }) => costText(summary) !== undefined);
  const figures = numberColumns('Passed', 'Errors', ...names, ...(hasCost ? ['Run cost'] : []));
  return (
    <div class="runs stacked">
      <Table
        label={`Runs of ${runs[0]?.record.key ?? ''}`}
        columns={[isMonitor ? 'Window ends (UTC)' : 'Run', 'Result', ...figures, 'Links']}
      >
        {listed.map((run) => (
          <RunLine
            run={run}
            traits={traitsOf(run.record, records)}
            scorers={names}
            hasCost={hasCost}
            baseline={baselineOf(run.record, baselines)}
          />
        ))}
      </Table>
      {leftOut.length > 0 && (
        <p class="note small">
          Each run’s page has {plural(leftOut.length, 'more scorer')}: {oneLine(leftOut.join(', '), 200)}
        </p>
      )}
    </div>
  );
}

interface RunLineProps {
  run: ListedRun;
  traits: string[];
  scorers: string[];
  hasCost: boolean;
  baseline?: RunRecord;
}

function RunLine({ run, traits, scorers, hasCost, baseline }: RunLineProps) {
  const { record, summary, workflowUrl } = run;
  const { rows, window } = summary;
  const atFault = scorersAtFault(summary);
  return (
    <tr id={`run-${record.id}`}>
      <td class="wrap">
        <a href={links.run(record.id)}>{window ? formatTime(window.to) : oneLine(record.id, 60)}</a>
        {!window && (
          <div class="muted small">
            {oneLine([`${formatTime(record.createdAt).slice(0, 16)} UTC`, ...traits].join(' · '), 160)}
          </div>
        )}
      </td>
      <td>
        <Result summary={summary} />
      </td>
      <td class="number" data-name="Passed">
        {rows.total === 0 ? '–' : rowsPassedText(summary)}
        {rows.total > 0 && <StatusBar rows={rows} />}
      </td>
      <td class="number" data-name="Errors">
        {rows.error === 0 ? (
          <span class="muted">0</span>
        ) : (
          <a
            class="error toned"
            href={links.rows(record.id, { status: 'error' })}
            aria-label={plural(rows.error, 'error')}
          >
            <b>{formatCount(rows.error)}</b>
          </a>
        )}
      </td>
      {scorers.map((name) => {
        const scorer = summary.scorers.find((other) => other.name === name);
        const { passRate, mean = '–' } = scorer === undefined ? {} : scorerFigures(scorer, summary);
        const figure = passRate ?? mean;
        return (
          <td class="number" data-name={name} title={passRate && `The pass rate. The mean is ${mean}.`}>
            {atFault.includes(name) ? (
              <a
                class="bad toned"
                href={links.rows(record.id, scorer?.kind === 'metric' ? {} : { scorer: name })}
                title={`${name} kept this run from passing`}
              >
                <b>✕ {figure}</b>
              </a>
            ) : (
              figure
            )}
          </td>
        );
      })}
      {hasCost && (
        <td class="number" data-name="Run cost">
          {costText(summary) ?? '–'}
        </td>
      )}
      <td class="links">
        {baseline && (
          <a href={links.comparison({ base: baseline.id, candidate: record.id })} title={`Compare with ${baseline.id}`}>
            Compare
          </a>
        )}{' '}
        {workflowUrl && <a href={workflowUrl}>Workflow</a>}
      </td>
    </tr>
  );
}

function Result({ summary }: { summary: GatedSummary }) {
  const verdict = verdictOf(summary);
  const { tone, title } =
    summary.window === undefined ? { ...verdict, title: shortTitleOf(summary) } : resultOf(summary);
  return (
    <span title={oneLine(verdict.reasons.join('; '), 500)}>
      <Badge tone={tone}>{title.toLowerCase()}</Badge>
    </span>
  );
}
