import { asText } from '../common/json';
import { formatCount, oneLine } from '../common/text';
import { outputText, readFailingRows, type RunReader } from '../runs/reader';
import { partText } from '../runs/row-choice';
import type { RowResult } from '../runs/row-result';
import { rowName } from '../runs/trials';
import type { Comparison } from '../steps/comparison';
import { type ChangedRow, changeGroups } from '../analysis/changed-rows';
import type { Leaderboard } from '../analysis/leaderboard';
import { type GatedSummary, type Verdict, verdictOf, verdictOfComparison } from '../runs/verdict';
import { CHANGE_COLUMNS, changeCells, comparisonNotes, scorerVerdict } from './comparison-wording';
import * as ranking from './leaderboard-wording';
import { callsText, costPartsText, costText } from './cost-wording';
import { gateText, passChanceTable, percentilesText, trialsText } from './scorer-wording';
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

function costSentences(summary: GatedSummary): string {
  const [cost, parts, calls] = [costText(summary), costPartsText(summary, text), callsText(summary)];
  if (cost === undefined || calls === undefined) return '';
  return `Cost: ${cost}${parts === undefined ? '' : ` (${parts})`}. Calls: ${calls}.`;
}

export async function runSection(
  run: RunReader,
  changes: ChangedRow[] = [],
  name = run.summary.key,
): Promise<MarkdownSection> {
  const { summary } = run;
  const { runId, rows, usage, comparison } = summary;
  const tokens =
    usage.inputTokens + usage.outputTokens > 0
      ? ` Tokens: ${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out.`
      : '';
  const part = partText(run);
  if (runId === '') return { heading: heading(name, verdictOf(summary)), figures: '', rows: '' };
  return {
    heading: heading(name, verdictOf(summary)),
    figures: paragraphs([
      `${words.plural(rows.total, 'row')}${rows.total > 0 ? `: ${words.countsText(rows)}` : ''}.${tokens} Run ${text(runId, 200)}.`,
      part === undefined ? '' : `It has only the rows chosen by ${text(part, 200)}.`,
      costSentences(summary),
      scorerTable(summary),
      trialFigures(summary),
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

export function comparisonSection(
  comparison: Comparison,
  changes: ChangedRow[],
  name = comparison.candidate.key,
): MarkdownSection {
  return {
    heading: heading(name, verdictOfComparison(comparison)),
    figures: comparisonFigures(comparison),
    rows: changedRows(comparison, changes),
  };
}

/** The table is part of the heading, so that it is the last thing to be left out. */
export function leaderboardSection(board: Leaderboard): MarkdownSection {
  const quote = (value: string): string => text(value, 120);
  const { header, lines } = ranking.leaderboardTable(board, quote);
  return {
    heading: paragraphs([
      `### ${quote(ranking.boardTitle(board))}: ${ranking.boardSize(board)}`,
      ranking
        .findingsOf(board)
        .map((finding) => `- ${ranking.findingText(finding, board, quote)}`)
        .join('\n'),
      table(header, lines),
      ranking.marksText(board),
      ...ranking.leaderboardNotes(board, quote),
    ]),
    figures: '',
    rows: '',
  };
}

function heading(name: string, { tone, title, reasons }: Verdict): string {
  const list = reasons.map((reason) => `- ${text(reason, 600)}`).join('\n');
  return paragraphs([`### ${ICONS[tone]} ${text(name, 200)}: ${title.toLowerCase()}`, list]);
}

function scorerTable(summary: GatedSummary): string {
  return table(
    ['Scorer', 'Mean', '95% interval', 'Passed', 'Gate'],
    summary.scorers.map((scorer) => [
      text(scorer.name),
      words.formatFigure(scorer.mean, words.figuresOf(scorer)),
      words.formatInterval(scorer.ci95, words.figuresOf(scorer)),
      percentilesText(scorer) ?? words.passedText(scorer, summary),
      gateText(scorer),
    ]),
  );
}

function trialFigures(summary: GatedSummary): string {
  const trials = trialsText(summary);
  const { header = [], lines = [] } = passChanceTable(summary) ?? {};
  const chances = table(
    header,
    lines.map((cells) => cells.map((cell) => text(cell, 160))),
  );
  return trials === undefined ? '' : paragraphs([`${trials}.`, chances]);
}

function comparisonFigures(comparison: Comparison): string {
  const { base, paired, scorers } = comparison;
  return paragraphs([
    `Against the baseline ${text(base.runId, 200)}, over ${words.plural(paired, 'paired row')}:`,
    table(
      ['Scorer', ...CHANGE_COLUMNS, 'Adjusted p', 'Verdict'],
      scorers.map((scorer) => [
        text(scorer.name),
        ...changeCells(scorer),
        words.formatP(scorer.adjustedP),
        verdictCell(scorerVerdict(scorer, comparison)),
      ]),
    ),
    ...comparisonNotes(comparison, MAX_ROWS, (id) => text(id)),
  ]);
}

const verdictCell = ({ text, tone }: ReturnType<typeof scorerVerdict>): string =>
  tone === 'unchanged' ? text : `**${text}**`;

function changedRows(comparison: Comparison, changes: ChangedRow[]): string {
  const groups = changeGroups(comparison, changes, MAX_ROWS).map(({ title, rows, otherIds, others }) => {
    const cells = rows.map(({ id, moves, input, base, candidate }) => [
      text(id, 40),
      moves.map((move) => `${text(move.name)} ${words.formatMove(move)}`).join(', '),
      ...[input, base, candidate].map((value) => text(value, 120)),
    ]);
    const rest = others === 0 ? '' : `Others: ${words.listIds(otherIds, 20, (id) => text(id, 40), others)}`;
    return folded(title, paragraphs([table(['Row', 'Scores', 'Input', 'Baseline', 'Candidate'], cells), rest]));
  });
  return paragraphs(groups);
}

async function failingRows(run: RunReader): Promise<string> {
  const count = run.summary.rows.failed + run.summary.rows.error;
  const cells = (await readFailingRows(run, MAX_ROWS)).map((row) => {
    const values = [asText(row.input), outputText(row), asText(row.expectedOutput), whyNotPassed(row)];
    return [text(rowName(row), 60), ...values.map((value) => text(value, 120))];
  });
  if (cells.length === 0) return '';
  const title = `${words.plural(count, 'row')} did not pass${cells.length < count ? `: the first ${cells.length}` : ''}`;
  return folded(title, table(['Row', 'Input', 'Output', 'Expected', 'Why'], cells));
}

function whyNotPassed({ cause, scores }: RowResult): string {
  if (cause !== undefined) return cause;
  return scores
    .filter(({ status }) => status === 'failed' || status === 'error')
    .map(({ name, score, reason, error }) => `${name}: ${error ?? reason ?? words.formatFigure(score)}`)
    .join('; ');
}
