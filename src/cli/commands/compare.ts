import { compareEach, type CompareOptions, compareRuns } from '../../analysis/compare-runs';
import { rankRuns } from '../../analysis/leaderboard';
import { sliceComparison } from '../../analysis/slices';
import { invalidInput } from '../../common/errors';
import { listIds } from '../../common/text';
import { warn } from '../../common/warn';
import type { ComparisonProps } from '../../report/html/comparison';
import { junit } from '../../report/junit';
import {
  comparisonSection,
  leaderboardSection,
  markdown,
  type MarkdownSection,
  runSection,
} from '../../report/markdown';
import type { RunReader } from '../../runs/reader';
import { MAX_VARIANTS } from '../../runs/variants';
import { verdictOf, verdictOfComparison } from '../../runs/verdict';
import { checkOutputFiles, writeOutputFile } from '../../runtime/export-files';
import { openBaselines, warnOfNoBaseline } from '../../runtime/open-baselines';
import { bundlePathsIn, openRun, openRuns, titleOf } from '../../runtime/open-run';
import { Session } from '../../runtime/session';
import { comparisonText } from '../text/comparison';
import { exitBy } from '../exit-codes';
import { leaderboardText } from '../text/leaderboard';
import { comparedSlicesText } from '../text/slice';
import { verdictLine } from '../text/verdict';
import { note, oneLine, paint, print, printJson } from '../terminal';

const MAX_NAMED = 5;

interface Options extends CompareOptions {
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
  const { alpha, minPaired } = options;
  const candidates = await openRuns(session, reference);
  const baselines = await openBaselines(session, baseReference, candidates);
  if (bundlePathsIn(reference).length > 0) warnOfUnusedBaselines(baseReference, [...baselines.values()]);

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
  if (options.html !== undefined) {
    const { comparisonPage } = await import('../../report/html/comparison');
    await writeOutputFile(options.html, [comparisonPage(all)]);
  }
  await writeFiles(all, options, { newRuns });
}

/** Only a warning, since people compare the evaluations that they ran with a baseline that has them all. */
function warnOfUnusedBaselines(dir: string, used: RunReader[]): void {
  const unused = bundlePathsIn(dir).filter((path) => !used.some(({ name }) => name === path));
  if (unused.length > 0) warn(`there is no candidate for ${listIds(unused, MAX_NAMED, String)}.`);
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
  const base = await openRun(session, baseReference);
  const candidates: RunReader[] = [];
  for (const reference of references) candidates.push(await openRun(session, reference));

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
  const { title, reasons } = verdictOfComparison(comparison);
  return [
    `${paint('bold', oneLine(name, 200))}  ${paint('dim', `run ${oneLine(comparison.candidate.runId, 200)}`)}`,
    comparisonText(comparison, changes),
    ...slicings.map(comparedSlicesText),
    comparison.passed
      ? paint('green', `✓ ${title}.`)
      : reasons.map((reason) => `${paint('red', '✗')} ${oneLine(reason, 300)}`).join('\n'),
  ].join('\n\n');
}

async function writeFiles(
  all: NamedComparison[],
  options: Options,
  { opening = [], newRuns = [] }: { opening?: MarkdownSection[]; newRuns?: NamedRun[] },
): Promise<void> {
  if (options.junit !== undefined) {
    const names = new Map(all.map(({ comparison, name }) => [comparison.candidate.runId, name]));
    for (const { run, name } of newRuns) names.set(run.summary.runId, name);
    const [runs, comparisons] = [newRuns.map(({ run }) => run), all.map(({ comparison }) => comparison)];
    await writeOutputFile(options.junit, junit(runs, comparisons, names));
  }
  if (options.markdown !== undefined) {
    const sections = all.map(({ comparison, changes, name }) => comparisonSection(comparison, changes, name));
    for (const { run, name } of newRuns) sections.push(await runSection(run, [], name));
    await writeOutputFile(options.markdown, [markdown([...opening, ...sections])]);
  }
}
