import { asText } from '../common/json';
import { formatCount, oneLine } from '../common/text';
import type { RowResult } from '../runs/row-result';
import type { Comparison } from '../steps/comparison';
import { type ChangedRow, changeGroups } from '../analysis/changed-rows';
import { type GatedSummary, type ReportedRun, type Verdict, verdictOf, verdictOfComparison } from './verdict';
import * as words from './wording';

const MAX_ROWS = 10;
/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_LENGTH = 60_000;
const ICONS = { good: '✅', bad: '❌', open: '⏸️' };

/** Whatever could start markup, a link, a mention or a formula. An underscore inside a word starts nothing. */
const MARKUP = /[&<>|`*[\]\\~@$]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/)|(?<=www)\./gi;

/** Users' text. Entities are inert in every dialect, and in `<code>` GitHub links no mention, issue or emoji. */
const text = (value: string, width = 80): string =>
  value.trim() === ''
    ? ''
    : `<code>${oneLine(value, width).replace(MARKUP, (mark) => `&#${mark.charCodeAt(0)};`)}</code>`;

const table = (header: string[], rows: string[][]): string =>
  rows.length === 0
    ? ''
    : [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

const folded = (title: string, body: string): string => `<details><summary>${title}</summary>\n\n${body}\n\n</details>`;

const paragraphs = (blocks: string[]): string => blocks.filter((block) => block !== '').join('\n\n');

/** One run's or comparison's part of the file. */
export interface MarkdownSection {
  heading: string;
  figures: string;
  rows: string;
}

/** Joins sections, with as much of each as lets the whole fit in a comment. */
export function markdown(sections: MarkdownSection[]): string {
  const join = (...parts: (keyof MarkdownSection)[]): string =>
    paragraphs(sections.flatMap((section) => parts.map((part) => section[part])));
  const whole = join('heading', 'figures', 'rows');
  if (whole.length <= MAX_LENGTH) return `${whole}\n`;
  const shorter = join('heading', 'figures');
  const fitting = shorter.length <= MAX_LENGTH ? shorter : join('heading');
  const cut = fitting.length <= MAX_LENGTH ? fitting : fitting.slice(0, fitting.lastIndexOf('\n', MAX_LENGTH));
  return `${cut}\n\nDetails are left out, to fit in a comment.\n`;
}

export async function runSection(run: ReportedRun): Promise<MarkdownSection> {
  const { summary, changes = [] } = run;
  const { key, runId, rows, usage, comparison } = summary;
  const tokens =
    usage.inputTokens + usage.outputTokens > 0
      ? ` Tokens: ${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out.`
      : '';
  return {
    heading: heading(key, verdictOf(summary)),
    figures: paragraphs([
      `${words.plural(rows.total, 'row')}${rows.total > 0 ? `: ${words.countsText(rows)}` : ''}.${tokens} Run ${text(runId, 200)}.`,
      scorerTable(summary),
      comparison === undefined ? '' : comparisonFigures(comparison),
      table(
        ['Error', 'In', 'Rows'],
        summary.errors.map(({ cause, scorer, count }) => [
          text(cause),
          scorer === undefined ? 'the task' : text(scorer),
          formatCount(count),
        ]),
      ),
    ]),
    rows: paragraphs([comparison === undefined ? '' : changedRows(comparison, changes), await failingRows(run)]),
  };
}

export function comparisonSection(comparison: Comparison, changes: ChangedRow[]): MarkdownSection {
  return {
    heading: heading(comparison.candidate.key, verdictOfComparison(comparison)),
    figures: comparisonFigures(comparison),
    rows: changedRows(comparison, changes),
  };
}

function heading(key: string, { tone, title, reasons }: Verdict): string {
  const list = reasons.map((reason) => `- ${text(reason, 600)}`).join('\n');
  return paragraphs([`### ${ICONS[tone]} ${text(key, 128)}: ${title.toLowerCase()}`, list]);
}

function scorerTable(summary: GatedSummary): string {
  return table(
    ['Scorer', 'Mean', '95% interval', 'Passed', 'Gate'],
    summary.scorers.map((scorer) => [
      text(scorer.name),
      words.formatShort(scorer.mean),
      words.formatInterval(scorer.ci95, words.formatShort),
      words.passedText(scorer, summary),
      scorer.minPassRate === null ? '–' : `≥ ${words.formatShare(scorer.minPassRate)}`,
    ]),
  );
}

function comparisonFigures(comparison: Comparison): string {
  const { base, paired, scorers, alpha } = comparison;
  return paragraphs([
    `Against the baseline ${text(base.runId, 200)}, over ${words.plural(paired, 'paired row')}:`,
    table(
      ['Scorer', 'Baseline', 'Candidate', 'Change', '95% interval', 'Better', 'Worse', 'Adjusted p', 'Verdict'],
      scorers.map((scorer) => [
        text(scorer.name),
        words.formatShort(scorer.baseMean),
        words.formatShort(scorer.candidateMean),
        words.formatShortDelta(scorer.delta),
        words.formatInterval(scorer.ci95, words.formatShortDelta),
        formatCount(scorer.better),
        formatCount(scorer.worse),
        words.formatP(scorer.adjustedP),
        scorer.verdict === 'unchanged' ? words.verdictText(scorer, alpha) : `**${words.verdictText(scorer, alpha)}**`,
      ]),
    ),
    ...words.comparisonNotes(comparison, MAX_ROWS, (id) => text(id)),
  ]);
}

function changedRows(comparison: Comparison, changes: ChangedRow[]): string {
  const groups = changeGroups(comparison, changes, MAX_ROWS).map(({ title, rows, otherIds }) => {
    const cells = rows.map(({ id, moves, input, base, candidate }) => [
      text(id, 40),
      moves.map((move) => `${text(move.name)} ${words.formatMove(move)}`).join(', '),
      ...[input, base, candidate].map((value) => text(value, 120)),
    ]);
    const others = otherIds.length === 0 ? '' : `Others: ${words.listIds(otherIds, 20, (id) => text(id, 40))}`;
    return folded(title, paragraphs([table(['Row', 'Scores', 'Input', 'Baseline', 'Candidate'], cells), others]));
  });
  return paragraphs(groups);
}

async function failingRows(run: ReportedRun): Promise<string> {
  const { failed, error } = run.summary.rows;
  const wanted = Math.min(failed + error, MAX_ROWS);
  if (wanted === 0) return '';
  const cells: string[][] = [];
  for await (const row of run.rows()) {
    if (row.status !== 'failed' && row.status !== 'error') continue;
    const values = [asText(row.input), words.outputText(row), asText(row.expectedOutput), whyNotPassed(row)];
    if (cells.push([text(row.id, 40), ...values.map((value) => text(value, 120))]) === wanted) break;
  }
  const title = `${words.plural(failed + error, 'row')} did not pass${wanted < failed + error ? `: the first ${wanted}` : ''}`;
  return folded(title, table(['Row', 'Input', 'Output', 'Expected', 'Why'], cells));
}

function whyNotPassed({ cause, scores }: RowResult): string {
  if (cause !== undefined) return cause;
  return scores
    .filter(({ status }) => status === 'failed' || status === 'error')
    .map(({ name, score, reason, error }) => `${name}: ${error ?? reason ?? words.formatShort(score)}`)
    .join('; ');
}
