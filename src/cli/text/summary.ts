import type { BundleLocation } from '../../bundle/write-bundle';
import { plural } from '../../common/text';
import { gateText, passChanceTable, percentilesText, trialsText } from '../../report/scorer-wording';
import { countsText, figuresOf, formatFigure, formatInterval, passedText } from '../../report/wording';
import { choiceText } from '../../runs/row-choice';
import type { JudgedRun } from '../../runtime/baselines';
import type { RunSummary, ScorerSummary } from '../../steps/summary';
import type { Store } from '../../store/store';
import { classificationSections } from './classification';
import { comparisonText } from './comparison';
import { costLines, estimateText } from './cost';
import { errorsText } from './errors';
import { failingRowsText } from './row';
import { publishingText } from './publishing';
import { formatCount, oneLine, paint, plain, table } from '../terminal';
import { verdictText } from './verdict';

/**
 * A run's summary for people.
 *
 * @param store Where the run lies, unless it is a bundle.
 */
export async function summaryText({ run, changes }: JudgedRun, store?: Store): Promise<string> {
  const { summary, provenance, choice } = run;
  const { key, runId, scorers, comparison } = summary;
  const heading = `${paint('bold', oneLine(key, 128))}  ${paint('dim', `run ${oneLine(runId, 200)}`)}`;
  const edits =
    provenance?.edited === undefined
      ? []
      : [`Edited  ${oneLine(provenance.edited.join(', '), 200)}, so its rows come from more than one version`];
  const chosen = choice === undefined ? [] : [`Chosen  ${oneLine(choiceText(choice), 200)}`];
  const estimate = store && (await estimateText(summary, store));
  const sections = [
    [heading, ...chosen, ...countLines(summary, estimate), ...edits].join('\n'),
    scorers.length > 0 && summary.rows.total > 0
      ? table(
          ['Scorer', 'Mean', '95% interval', 'Passed', 'Gate', 'Errors', 'Skipped'],
          scorers.map((scorer) => scorerCells(scorer, summary)),
        )
      : '',
    passChanceText(summary),
    ...(await classificationSections(run)),
    await errorsText(run),
    await failingRowsText(run),
    comparison === undefined ? '' : comparisonText(comparison, changes),
    await publishingText(summary, store),
    await verdictText(run, store),
  ];
  return sections.filter((section) => section !== '').join('\n\n');
}

export const locationText = ({ outputDir, dashboardPath }: BundleLocation): string =>
  plain(`Bundle  ${outputDir}${dashboardPath === undefined ? '' : `\nReport  ${dashboardPath}`}`);

function countLines(summary: RunSummary, estimate?: string): string[] {
  const { rows, usage, window, remote, labels } = summary;
  const lines = [`Rows    ${formatCount(rows.total)}${rows.total > 0 ? `: ${countsText(rows)}` : ''}`];
  const trials = trialsText(summary);
  if (trials !== undefined) lines.push(`Trials  ${trials}`);
  if (window !== undefined) {
    const { from, to, seen, filtered, sampled, late, alreadyScored } = window;
    const ofThemLate = late === undefined ? '' : ` (${late} late)`;
    lines.push(
      `Window  ${from} to ${to}: ${seen} seen, ${filtered} filtered out, ${sampled} sampled${ofThemLate}, ${alreadyScored} already scored`,
    );
  }
  if (usage.inputTokens + usage.outputTokens > 0) {
    lines.push(`Tokens  ${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out`);
  }
  lines.push(...costLines(summary));
  if (estimate !== undefined) lines.push(`        ${estimate}`);
  const labelled = Object.entries(labels).map(([name, value]) => oneLine(`${name}=${value}`));
  if (labelled.length > 0) lines.push(`Labels  ${labelled.join(', ')}`);
  if (remote !== undefined) {
    const { passed, failed, error, pending } = remote.counts;
    lines.push(
      `Remote  ${passed} passed, ${failed} failed, ${plural(error, 'error')}, ${pending} pending: ${plain(remote.url)}`,
    );
  }
  return lines;
}

function scorerCells(scorer: ScorerSummary, summary: RunSummary): string[] {
  const { name, mean, ci95, errors, skipped } = scorer;
  return [
    oneLine(name, 40),
    formatFigure(mean, figuresOf(scorer)),
    formatInterval(ci95, figuresOf(scorer)),
    percentilesText(scorer) ?? passedText(scorer, summary),
    gateText(scorer),
    formatCount(errors),
    formatCount(skipped),
  ];
}

function passChanceText(summary: RunSummary): string {
  const chances = passChanceTable(summary);
  if (chances === undefined) return '';
  return table(
    chances.header,
    chances.lines.map((cells) => cells.map((cell) => oneLine(cell, 70))),
  );
}
