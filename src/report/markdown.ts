import type { ChangedRow } from '../analysis/changed-rows';
import type { Leaderboard } from '../analysis/leaderboard';
import { outputText, readFailingRows, type RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { rowName } from '../runs/trials';
import type { Verdict } from '../runs/verdict';
import type { Comparison } from '../steps/comparison';
import { asText } from '../text/json';
import { formatCount, listIds, oneLine, plural } from '../text/text';
import { gistOf, gistOfText } from './readable';
import { changeTable, type ComparisonView, comparisonView } from './views/comparison';
import type { ErrorsView } from './views/errors';
import { kindsTable } from './views/kinds';
import { findingText, leaderboardTable, leaderboardView } from './views/leaderboard';
import { type RunView, runView } from './views/run';
import { scorerTable } from './views/scorers';
import { type Medium, say, sayTable, type TextTable } from './views/words';
import { formatFigure, formatMove } from './wording';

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

const MARKDOWN: Medium = { quote: text, maxIds: MAX_ROWS };

function table(given: TextTable): string {
  const { header, lines } = sayTable(given, MARKDOWN);
  const rows = lines.length === 0 ? [] : [header, header.map(() => '---'), ...lines];
  return rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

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

export async function runSection(
  run: RunReader,
  changes: ChangedRow[] = [],
  name = run.summary.key,
): Promise<MarkdownSection> {
  const { runId } = run.summary;
  const view = await runView(run, { changes });
  const { verdict, facts, scorers, tables, errors, comparison } = view;
  if (runId === '') return { heading: heading(name, verdict), figures: '', rows: '' };
  const lines = [{ name: 'Run', text: text(runId, 200) }, ...facts];
  return {
    heading: heading(name, verdict),
    figures: paragraphs([
      lines.map((fact) => `**${fact.name}** ${say(fact.text, MARKDOWN)}`).join('<br>'),
      ...[scorerTable(scorers), ...tables, kindsTable(view.kinds)].map(table),
      comparison === undefined ? '' : comparisonFigures(comparison),
      errorTable(errors),
    ]),
    rows: paragraphs([comparison === undefined ? '' : changedRows(comparison), await failingRows(view)]),
  };
}

export function comparisonSection(
  comparison: Comparison,
  changes: ChangedRow[],
  name = comparison.candidate.key,
): MarkdownSection {
  const view = comparisonView(comparison, changes);
  return { heading: heading(name, view.verdict), figures: comparisonFigures(view), rows: changedRows(view) };
}

/** The table is part of the heading, so that it is the last thing to be left out. */
export function leaderboardSection(board: Leaderboard): MarkdownSection {
  const view = leaderboardView(board);
  return {
    heading: paragraphs([
      `### ${text(view.title, 120)}: ${view.size}`,
      view.findings.map((finding) => `- ${findingText(finding, (name) => text(name))}`).join('\n'),
      table(leaderboardTable(view)),
      ...view.notes.map((note) => say(note, MARKDOWN)),
    ]),
    figures: '',
    rows: '',
  };
}

function heading(name: string, { tone, title, reasons }: Verdict): string {
  const list = reasons.map((reason) => `- ${text(reason, 600)}`).join('\n');
  return paragraphs([`### ${ICONS[tone]} ${text(name, 200)}: ${title.toLowerCase()}`, list]);
}

/** By cause alone, since a comment has little room. */
const errorTable = ({ causes, others }: ErrorsView): string =>
  table({
    header: ['Error', 'In', 'Count'],
    lines: [
      ...causes.map(({ cause, place, count }) => [text(cause), text(place), formatCount(count)]),
      ...(others.errors > 0 ? [[plural(others.causes, 'other cause'), '', formatCount(others.errors)]] : []),
    ],
  });

const comparisonFigures = (view: ComparisonView): string =>
  paragraphs([
    `${say(view.opening, MARKDOWN)}:`,
    table(changeTable(view, (verdict) => `**${verdict}**`)),
    view.pairwise === undefined ? '' : table(view.pairwise),
    ...view.notes(MARKDOWN),
    table(kindsTable(view.kinds)),
  ]);

function changedRows(view: ComparisonView): string {
  const groups = view.groups(MAX_ROWS).map(({ title, rows, otherIds, others }) => {
    const lines = rows.map(({ id, moves, input, base, candidate }) => [
      text(id, 40),
      moves.map((move) => `${text(move.name)} ${formatMove(move)}`).join(', '),
      ...[gistOfText(input), base, candidate].map((value) => text(value, 120)),
    ]);
    const rest = others === 0 ? '' : `Others: ${listIds(otherIds, 20, (id) => text(id, 40), others)}`;
    const header = ['Row', 'Scores', 'Input', 'Baseline', 'Candidate'];
    return folded(title, paragraphs([table({ header, lines }), rest]));
  });
  return paragraphs(groups);
}

async function failingRows({ run, unit }: RunView): Promise<string> {
  const count = run.summary.rows.failed + run.summary.rows.error;
  const cells = (await readFailingRows(run, MAX_ROWS)).map((row) => {
    const values = [gistOf(row.input), outputText(row), asText(row.expectedOutput), whyNotPassed(row)];
    return [text(rowName(row), 60), ...values.map((value) => text(value, 120))];
  });
  if (cells.length === 0) return '';
  const title = `${plural(count, unit)} did not pass${cells.length < count ? `: the first ${cells.length}` : ''}`;
  return folded(title, table({ header: ['Row', 'Input', 'Output', 'Expected', 'Why'], lines: cells }));
}

function whyNotPassed({ cause, scores }: RowResult): string {
  if (cause !== undefined) return cause;
  return scores
    .filter(({ status }) => status === 'failed' || status === 'error')
    .map(
      ({ name, score, label, reason, error }) =>
        `${name}${label ? ` (${label})` : ''}: ${error ?? reason ?? formatFigure(score)}`,
    )
    .join('; ');
}
