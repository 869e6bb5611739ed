import type { BundleLocation } from '../../bundle/write-bundle';
import { shellWord } from '../../common/text';
import type { ErrorsView } from '../../report/views/errors';
import { kindsTable } from '../../report/views/kinds';
import { type RunView, runView } from '../../report/views/run';
import { scorerTable } from '../../report/views/scorers';
import { say, TERMINAL } from '../../report/views/words';
import type { JudgedRun } from '../../runtime/baselines';
import type { Store } from '../../store/store';
import { formatCount, oneLine, paint, plain, tableText } from '../terminal';
import { classificationSections } from './classification';
import { comparisonText } from './comparison';
import { estimateText } from './cost';
import { publishingText } from './publishing';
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
