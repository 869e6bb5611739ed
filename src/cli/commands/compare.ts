import { basename, resolve } from 'node:path';
import { compareEach, type CompareOptions, compareRuns } from '../../analysis/compare-runs';
import { rankRuns } from '../../analysis/leaderboard';
import { sliceComparison } from '../../analysis/slices';
import { droppedEvaluations, droppedVariants, openBaselines, warnOfNoBaseline } from '../../baselines/open-baselines';
import { keysIn, nameOfRun, namesFolder, openRun, openRuns, type RunName, titleOf } from '../../client/open-run';
import { Session } from '../../client/session';
import { invalidInput } from '../../errors/errors';
import { checkOutputFiles, writeOutputFile } from '../../exports/export-files';
import type { ComparisonProps } from '../../report/html/comparison';
import { junit } from '../../report/junit';
import {
  comparisonSection,
  leaderboardSection,
  markdown,
  type MarkdownSection,
  runSection,
} from '../../report/markdown';
import { comparisonView } from '../../report/views/comparison';
import { comparedSliceTable, comparedSlicingView } from '../../report/views/slices';
import { type RunReader, withoutRows } from '../../runs/reader';
import { isSlug, MAX_VARIANTS } from '../../runs/variants';
import { verdictOf, verdictOfComparison } from '../../runs/verdict';
import { concludeDropped } from '../conclude';
import { exitBy } from '../exit-codes';
import { note, oneLine, paint, print, printJson, tableText } from '../terminal';
import { comparisonText } from '../text/comparison';
import { leaderboardText } from '../text/leaderboard';
import { verdictLine } from '../text/verdict';

interface Options extends CompareOptions {
  key?: string[];
  by?: string;
  junit?: string;
  markdown?: string;
  html?: string;
  json?: boolean;
}

interface NamedComparison extends ComparisonProps {
  /** The candidate's. */
  name: string;
}

interface NamedRun {
  name: string;
  run: RunReader;
}

export function compare(base: string, candidates: [string, ...string[]], options: Options): Promise<void> {
  return Session.use(async (session) => {
    await checkOutputFiles({ html: options.html, junit: options.junit, markdown: options.markdown });
    await (candidates.length === 1
      ? compareWithBaselines(session, base, candidates[0], options)
      : compareSeveral(session, base, candidates, options));
  });
}

/** Compares a run, or each in a folder of bundles, with its own baseline. */
async function compareWithBaselines(
  session: Session,
  baseReference: string,
  reference: string,
  options: Options,
): Promise<void> {
  const { alpha, minPaired, key: keys } = options;
  const isChosen = ({ key }: { key: string }): boolean => keys?.includes(key) ?? true;
  const candidates = (await openRuns(session, reference)).filter(isChosen);
  const mustCoverAll = keys !== undefined || (await mayHoldAll(session, reference, candidates));
  const dropped = [
    ...(mustCoverAll ? await droppedEvaluations(session, baseReference, candidates) : []).filter(isChosen),
    ...droppedVariants(baseReference, candidates),
  ];
  const unknown = keys?.find((key) => ![...candidates, ...dropped].some((run) => run.key === key));
  if (unknown !== undefined) throw invalidInput(`--key names "${unknown}", and ${reference} has no run of it.`);
  const baselines = await openBaselines(session, baseReference, candidates, {
    minPaired,
    areChosen: keys !== undefined,
  });

  const all: NamedComparison[] = [];
  const newRuns: NamedRun[] = [];
  for (const candidate of candidates) {
    const [name, base] = [titleOf(candidate), baselines.get(candidate)];
    if (base === undefined) {
      warnOfNoBaseline(candidate);
      newRuns.push({ name, run: candidate.run });
      continue;
    }
    const { comparison, readChanges } = await compareRuns(base, candidate.run, { alpha, minPaired });
    const slicings = await slicingsOf(base, candidate.run, options);
    const one = { name, comparison, changes: await readChanges(), slicings };
    await conclude(one, options, all.length > 0);
    all.push(one);
  }
  for (const newRun of newRuns) await concludeAlone(newRun, options);
  await concludeDropped(dropped, options);
  const uncompared = [...dropped.map((summary) => ({ name: summary.key, run: withoutRows(summary) })), ...newRuns];
  if (options.html !== undefined) {
    const { comparisonPage } = await import('../../report/html/comparison');
    const others = uncompared.map((one) => ({
      name: one.name,
      verdict: verdictOf(one.run.summary),
      note: newRuns.includes(one) ? 'The baseline has no run of it, so its own gates apply.' : undefined,
    }));
    await writeOutputFile(options.html, [comparisonPage(all, others)]);
  }
  await writeFiles(all, options, { uncompared });
}

/**
 * Whether the candidates are all that `--report` wrote, which is a bare bundle when one evaluation is left. A run's id,
 * or the folder of one key or variant, chooses on purpose.
 */
async function mayHoldAll(session: Session, reference: string, candidates: RunName[]): Promise<boolean> {
  if (!(await namesFolder(session, reference))) return false;
  const folder = basename(resolve(reference));
  return keysIn(reference).length > 0 || !(isSlug(folder) || candidates.some(({ key }) => key === folder));
}

/** Sets all runs in one table, and tests each later one against the first. */
async function compareSeveral(
  session: Session,
  baseReference: string,
  references: string[],
  options: Options,
): Promise<void> {
  if (references.length >= MAX_VARIANTS)
    throw invalidInput(`At most ${MAX_VARIANTS} runs can be compared at once (got ${references.length + 1}).`);
  const settings = { alpha: options.alpha, minPaired: options.minPaired };
  if (options.key !== undefined) throw invalidInput('--key chooses among the bundles of two folders.');
  const candidates: RunReader[] = [];
  for (const reference of references) candidates.push(await openRun(session, reference));
  const [base] = (
    await openBaselines(session, baseReference, candidates.slice(0, 1).map(nameOfRun), settings)
  ).values();
  if (base === undefined) throw invalidInput(`${baseReference} names no run.`);

  const comparisons = await compareEach(base, candidates, settings);
  const board = await rankRuns([base, ...candidates], settings);
  if (!options.json) await print(leaderboardText(board));
  const all: NamedComparison[] = [];
  for (const [position, { name, run }] of board.lines.slice(1).entries()) {
    const comparison = comparisons[position];
    if (comparison === undefined) continue;
    // With the text of their changed rows, several comparisons would bury the table.
    const one = { name, comparison, changes: [], slicings: await slicingsOf(base, run, options) };
    await conclude(one, options, true);
    all.push(one);
  }
  if (options.html !== undefined) {
    const { leaderboardPage } = await import('../../report/html/leaderboard');
    await writeOutputFile(options.html, [await leaderboardPage({ board, comparisons: all })]);
  }
  await writeFiles(all, options, { opening: [leaderboardSection(board)] });
}

/** A page finds its own fields when none is named. */
const slicingsOf = async (base: RunReader, candidate: RunReader, { by, html }: Options) =>
  (by ?? html) === undefined ? [] : sliceComparison(base, candidate, by);

async function conclude(one: NamedComparison, { by, json }: Options, followsAnother: boolean): Promise<void> {
  const slicings = by === undefined ? [] : one.slicings;
  if (json) await printJson({ ...one.comparison, slices: slicings[0]?.slices });
  else await print(`${followsAnother ? '\n' : ''}${text({ ...one, slicings })}`);
  exitBy(verdictOfComparison(one.comparison));
}

/** A candidate with no baseline is held to its own gates, as under `run --baseline`, since nothing else checks it. */
async function concludeAlone({ run }: NamedRun, { json }: Options): Promise<void> {
  const hasPassed = verdictOf(run.summary).outcome === 'passed';
  exitBy({ outcome: hasPassed ? 'passed' : 'missed' });
  if (!json) await print(`\n${verdictLine(run)}`);
  else if (!hasPassed) note(verdictLine(run));
}

function text({ name, comparison, changes, slicings }: NamedComparison): string {
  const view = comparisonView(comparison, changes);
  const { title, reasons } = view.verdict;
  return [
    `${paint('bold', oneLine(name, 200))}  ${paint('dim', `run ${oneLine(comparison.candidate.runId, 200)}`)}`,
    comparisonText(view),
    ...slicings.map((slicing) => tableText(comparedSliceTable(comparedSlicingView(slicing)))),
    comparison.passed
      ? paint('green', `✓ ${title}.`)
      : reasons.map((reason) => `${paint('red', '✗')} ${oneLine(reason, 300)}`).join('\n'),
  ].join('\n\n');
}

async function writeFiles(
  all: NamedComparison[],
  options: Options,
  { opening = [], uncompared = [] }: { opening?: MarkdownSection[]; uncompared?: NamedRun[] },
): Promise<void> {
  if (options.junit !== undefined) {
    const names = new Map(all.map(({ comparison, name }) => [comparison.candidate.runId, name]));
    for (const { run, name } of uncompared) if (run.summary.runId !== '') names.set(run.summary.runId, name);
    const [runs, comparisons] = [uncompared.map(({ run }) => run), all.map(({ comparison }) => comparison)];
    await writeOutputFile(options.junit, junit(runs, comparisons, names));
  }
  if (options.markdown !== undefined) {
    const sections = await Promise.all(uncompared.map(({ run, name }) => runSection(run, [], name)));
    sections.push(...all.map(({ comparison, changes, name }) => comparisonSection(comparison, changes, name)));
    await writeOutputFile(options.markdown, [markdown([...opening, ...sections])]);
  }
}
