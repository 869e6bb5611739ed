import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { invalidInput } from '../common/errors';
import { warn } from '../common/warn';
import { countGatingTests, editWarning, missedAgainstBaseline } from '../runs/comparison-gates';
import { editedParts, scorerPart } from '../runs/provenance';
import type { RunReader } from '../runs/reader';
import type { NamedHead } from '../runs/row-head';
import { Tally } from '../runs/tally';
import { byRow, type TrialsOf } from '../runs/trials';
import { type Comparison, comparisonOptions } from '../steps/comparison';
import { describeIssues } from '../steps/inputs';
import { type ChangedRow, type ChangeRange, Changes } from './changed-rows';
import { Column, type ScorerTest, withVerdicts } from './column';
import { checkBaseline, checkStillScoring } from './comparable';
import { pairRows } from './pairing';

export interface CompareOptions {
  /** The significance level. Default: 0.05. */
  alpha?: number;
  /** The share of the baseline's rows that must pair by id, from 0 to 1. Default: 0.8. */
  minPaired?: number;
}

export interface ComparedRuns {
  comparison: Comparison;
  /** Reads the text of the rows that changed most. */
  readChanges: (range?: ChangeRange) => Promise<ChangedRow[]>;
}

export function checkCompareOptions(options: CompareOptions): Required<CompareOptions> {
  const checked = comparisonOptions.safeParse(options);
  if (!checked.success) throw invalidInput(`compare: ${describeIssues(checked.error)}`);
  return checked.data;
}

/**
 * Compares two runs, reading each one's scores once. Every command, step and page that compares comes here.
 *
 * @throws EvalsError `NotComparable`
 */
export async function compareRuns(
  base: RunReader,
  candidate: RunReader,
  options: CompareOptions = {},
): Promise<ComparedRuns> {
  const settings = checkCompareOptions(options);
  const { tests, conclude } = await testRuns(base, candidate, settings);
  return conclude({ scorers: withVerdicts(tests, settings.alpha) });
}

/** Like {@link compareRuns} for each candidate, with Holm's correction across the tests of them all. */
export async function compareEach(
  base: RunReader,
  candidates: RunReader[],
  options: CompareOptions = {},
): Promise<Comparison[]> {
  const settings = checkCompareOptions(options);
  const tested = [];
  for (const candidate of candidates) tested.push(await testRuns(base, candidate, settings));
  const all = withVerdicts(
    tested.flatMap(({ tests }) => tests),
    settings.alpha,
  );
  const correctedTests = countGatingTests(all);
  return tested.map(
    ({ tests, conclude }) => conclude({ scorers: all.splice(0, tests.length), correctedTests }).comparison,
  );
}

/** Pairs the rows and tests each scorer. `conclude` takes those tests once they are corrected. */
async function testRuns(base: RunReader, candidate: RunReader, { alpha, minPaired }: Required<CompareOptions>) {
  checkBaseline(base, candidate.config.scorers, minPaired);

  const columns = Column.allOf(base.config.scorers, candidate.config.scorers);
  const changes = new Changes(columns);
  const [baseRows, candidateRows] = [byRow(base.heads()), byRow(candidate.heads())];
  const { paired, onlyBase, onlyCandidate } = await pairRows(baseRows, candidateRows, minPaired, (was, is) => {
    for (const column of columns) column.add(was, is);
    changes.add(was, is);
  });
  checkStillScoring(base, candidate);

  const tests: ScorerTest[] = [];
  for (const column of columns) {
    tests.push(column.test(haveTrials(base, candidate)));
    // A test of a million rows takes some tenths of a second, so many together would hold up a heartbeat.
    await yieldToEventLoop();
  }
  const compared = tests.map(({ name }) => name);
  const names = new Set([...candidate.config.scorers, ...base.config.scorers].map(({ name }) => name));
  const edited = editsBetween(base, candidate, compared);
  if (edited.length > 0) warn(editWarning(edited));
  // So many rows have no partner that the comparison says little of the run as a whole.
  const gatesNewRows = paired / (paired + onlyCandidate.length) < minPaired;

  function conclude(corrected: Pick<Comparison, 'scorers' | 'correctedTests'>): ComparedRuns {
    const runs = { base: describe(base), candidate: describe(candidate) };
    const findings = {
      alpha,
      paired,
      ...corrected,
      notCompared: [...names].filter((name) => !compared.includes(name)),
      unpaired: {
        base: onlyBase.length,
        candidate: onlyCandidate.length,
        baseIds: idsOf(onlyBase),
        candidateIds: idsOf(onlyCandidate),
      },
      flipped: changes.flipped(),
      ...(onlyCandidate.length > 0 && { newRows: countNewRows(candidate, onlyCandidate, gatesNewRows) }),
      ...(edited.length > 0 && { edited }),
    };
    const passed = missedAgainstBaseline({ ...runs, ...findings }).length === 0;
    return {
      comparison: { ...runs, passed, ...findings },
      readChanges: (range) => changes.read(base, candidate, range),
    };
  }
  return { tests, conclude };
}

export const haveTrials = (...runs: RunReader[]): boolean => runs.some(({ summary }) => summary.trials !== undefined);

const idsOf = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);

function describe({ summary }: RunReader): Comparison['base'] {
  return { runId: summary.runId, key: summary.key, rows: summary.rows.total, pending: summary.rows.pending };
}

function countNewRows(
  { config, summary }: RunReader,
  newRows: TrialsOf<NamedHead>[],
  isGated: boolean,
): Comparison['newRows'] {
  const tally = new Tally(config.scorers, summary.trials);
  for (const head of newRows.flatMap(({ trials }) => trials)) tally.add(head);
  const {
    rows: { persisted, ...rows },
    scorers,
  } = tally.totals();
  return {
    rows,
    scorers: isGated ? scorers : scorers.map((scorer) => ({ ...scorer, minPassRate: null })),
    failedIds: idsOf(
      newRows.filter(({ trials }) => trials.some(({ status }) => status === 'failed' || status === 'error')),
    ),
  };
}

/** Another task or dataset is what people compare, so neither is worth a warning. */
function editsBetween(
  { provenance: base }: RunReader,
  { provenance: candidate }: RunReader,
  scorers: string[],
): string[] {
  const edited = [...editedParts(base, candidate), ...(base?.edited ?? []), ...(candidate?.edited ?? [])];
  return [...scorers.map(scorerPart), 'tools', 'maxTurns'].filter((part) => edited.includes(part));
}
