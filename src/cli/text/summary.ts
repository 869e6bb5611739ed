import { presentAlerts } from '../../analysis/present-alerts';
import type { JudgedRun } from '../../baselines/baselines';
import type { BundleLocation } from '../../bundle/write-bundle';
import { alertName, alertText, failureText } from '../../publish/alert-wording';
import type { ErrorsView } from '../../report/views/errors';
import { kindsTable } from '../../report/views/kinds';
import { type RunView, runView } from '../../report/views/run';
import { scorerTable } from '../../report/views/scorers';
import { say, TERMINAL } from '../../report/views/words';
import type { RunSummary } from '../../steps/summary';
import type { Store } from '../../store/store';
import { shellWord } from '../../text/text';
import { formatCount, oneLine, paint, plain, tableText } from '../terminal';
import { classificationSections } from './classification';
import { comparisonText } from './comparison';
import { estimateText } from './cost';
import { failingRowsText } from './row';
import { verdictText } from './verdict';

const NAME_WIDTH = 7;
const MAX_CAUSES = 8;

/**
 * A run's summary for people.
 *
 * @param store Where the run lies, unless it is a bundle.
 */
export async function summaryText({ run, changes }: JudgedRun, store?: Store): Promise<string> {
  const { summary } = run;
  const view = await runView(run, { changes });
  const { facts, scorers, tables, errors, comparison } = view;
  const heading = `${paint('bold', oneLine(summary.key, 128))}  ${paint('dim', `run ${oneLine(summary.runId, 200)}`)}`;
  const estimate = store && (await estimateText(summary, store));
  const lines = facts.flatMap(({ name, text }) => [
    `${name.padEnd(NAME_WIDTH)} ${say(text, TERMINAL)}`,
    ...(name === 'Cost' && estimate !== undefined ? [`${' '.repeat(NAME_WIDTH)} ${estimate}`] : []),
  ]);
  const sections = [
    [heading, ...lines].join('\n'),
    summary.rows.total > 0 ? tableText(scorerTable(scorers)) : '',
    ...tables.map(tableText),
    ...(await classificationSections(run)),
    kindsText(view),
    errorsText(errors),
    await failingRowsText(run),
    comparison === undefined ? '' : comparisonText(comparison),
    await publishingText(summary, store),
    await verdictText(run, store),
  ];
  return sections.filter((section) => section !== '').join('\n\n');
}

export const locationText = ({ outputDir, dashboardPath }: BundleLocation): string =>
  plain(`Bundle  ${outputDir}${dashboardPath === undefined ? '' : `\nReport  ${dashboardPath}`}`);

function kindsText({ run, kinds }: RunView): string {
  const commonest = kinds?.lines[0]?.label;
  if (commonest === undefined) return '';
  const command = `temporal-evals show ${shellWord(run.name)} --label ${shellWord(commonest)}`;
  return `${tableText(kindsTable(kinds))}\nTo see the rows of a kind: ${command}`;
}

export function errorsText({ causes, others }: ErrorsView): string {
  if (causes.length === 0) return '';
  const lines = causes
    .slice(0, MAX_CAUSES)
    .flatMap(({ name, groups }) =>
      groups.flatMap(({ count, example, isMixed }) => [
        `  ${formatCount(count)} × ${oneLine(name, 160)}${isMixed ? ', with various messages' : ''}`,
        ...(example ? [paint('dim', `    row ${oneLine(example.row, 60)}: ${oneLine(example.message, 240)}`)] : []),
      ]),
    );
  const rest = causes.slice(MAX_CAUSES).reduce((sum, { count }) => sum + count, others.errors);
  return ['Errors', ...lines, ...(rest > 0 ? [`  ${formatCount(rest)} × other causes`] : [])].join('\n');
}

/** For a monitor's run or a scheduled one: the present alerts of its key, and the destinations that failed in this run. */
async function publishingText({ key, runId, window }: RunSummary, store?: Store): Promise<string> {
  if (store === undefined || (window === undefined && !(await store.runs.find(runId))?.spec.isScheduled)) return '';
  const { active } = await presentAlerts(store, key);
  const alerts = (active ?? []).map(
    (alert) => `${alertName(alert)} since ${new Date(alert.since).toISOString()}: ${alertText(alert)}`,
  );
  const failures = Object.entries(await store.publishing.ofRun(runId)).flatMap(([id, { failure }]) =>
    failure === undefined
      ? []
      : paint('yellow', `${failureText(failure.name ?? id, failure)} The run is not affected.`),
  );
  return [
    ...(active === null
      ? []
      : [`Alerts of this ${window ? 'monitor' : 'schedule'} now${active.length === 0 ? ': none' : ''}`]),
    ...alerts.map((line) => `  ${oneLine(line, 1000)}`),
    ...failures,
  ].join('\n');
}
