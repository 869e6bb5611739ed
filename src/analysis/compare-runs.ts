import { invalidInput, isFailure } from '../errors/errors';
import { missedAgainstBaseline } from '../runs/comparison-gates';
import { isComparedBetweenRuns, notJudgedAgainst } from '../runs/config';
import { missedPairwise } from '../runs/pairwise';
import { editedParts, scorerPart } from '../runs/provenance';
import type { RunReader } from '../runs/reader';
import { byRow } from '../runs/trials';
import { type BaselineOutcome, refusalOf } from '../runs/verdict';
import { type Comparison, comparisonOptions } from '../steps/comparison';
import { describeIssues } from '../steps/inputs';
import { type ChangedRow, type ChangeRange, Changes } from './changed-rows';
import { Column, countCorrected, withVerdicts } from './column';
import { checkBaseline, checkCandidate } from './comparable';
import { ComparedKinds } from './compared-kinds';
import { NewRows } from './new-rows';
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
  return conclude({ scorers: withVerdicts(tests, settings.alpha), correctedTests: countCorrected(tests) });
}

/** Like {@link compareRuns}, but that the runs cannot be compared is an outcome too. */
export async function compareWithBaseline(
  base: RunReader,
  candidate: RunReader,
  options: CompareOptions,
): Promise<Pick<ComparedRuns, 'readChanges'> & { outcome: BaselineOutcome }> {
  try {
    const { comparison, readChanges } = await compareRuns(base, candidate, options);
    return { outcome: { comparison }, readChanges };
  } catch (error) {
    if (!isFailure(error, 'NotComparable')) throw error;
    return { outcome: { notComparable: error.message }, readChanges: () => Promise.resolve([]) };
  }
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
  const family = tested.flatMap(({ tests }) => tests);
  const all = withVerdicts(family, settings.alpha);
  const correctedTests = countCorrected(family);
  return tested.map(
    ({ tests, conclude }) => conclude({ scorers: all.splice(0, tests.length), correctedTests }).comparison,
  );
}

/** Pairs the rows and tests each scorer. `conclude` takes those tests once they are corrected. */
async function testRuns(base: RunReader, candidate: RunReader, { alpha, minPaired }: Required<CompareOptions>) {
  checkBaseline(base, { scorers: candidate.config.scorers, provenance: candidate.provenance }, minPaired);
  checkCandidate(base, candidate);

  const edits = editedParts(base.provenance, candidate.provenance);
  // Only a metric can have been edited here, and it then measures something else.
  const columns = Column.allOf(base.config.scorers, candidate.config.scorers).filter(
    ({ scorer }) => !edits.includes(scorerPart(scorer.name)),
  );
  const changes = new Changes(columns, candidate.config.scorers, base.outputsId);
  const kinds = new ComparedKinds(columns);
  const added = new NewRows(candidate, columns);
  const [baseRows, candidateRows] = [byRow(base.heads()), byRow(candidate.heads())];
  const { paired, onlyBase, onlyCandidate } = await pairRows(baseRows, candidateRows, minPaired, (was, is) => {
    for (const column of columns) column.add(was, is);
    changes.add(was, is);
    kinds.add(was, is);
    added.add(is, was);
  });
  for (const row of onlyCandidate) added.add(row);

  const tests = columns.map((column) => column.test());
  const newRows = added.totals(minPaired);
  const failureKinds = kinds.list();
  const compared = columns.map(({ scorer }) => scorer.name);
  const names = new Set(
    [...candidate.config.scorers, ...base.config.scorers].filter(isComparedBetweenRuns).map(({ name }) => name),
  );
  const pairwise = candidate.summary.scorers
    .map((judge) => (judge.alpha === undefined ? judge : { ...judge, alpha }))
    .filter((judge, position) => {
      const { against, baselineId } = candidate.config.scorers[position] ?? {};
      // With no scorer to test, a loss against the expected outputs is all that can fail the comparison.
      const isLastCheck = against === 'expectedOutput' && columns.every(({ isMetric }) => isMetric);
      return baselineId === base.outputsId || (isLastCheck && missedPairwise(judge).length > 0);
    });
  const notJudged = notJudgedAgainst(candidate.config, base.outputsId);
  const edited = ['tools', 'maxTurns'].filter((part) => edits.includes(part));

  function conclude(corrected: Pick<Comparison, 'scorers' | 'correctedTests'>): ComparedRuns {
    const runs = { base: describe(base), candidate: describe(candidate) };
    const findings = {
      alpha,
      paired,
      ...corrected,
      notCompared: [...names].filter((name) => !compared.includes(name)),
      ...(pairwise.length > 0 && { pairwise }),
      ...(notJudged.length > 0 && { notJudged }),
      unpaired: {
        base: onlyBase.length,
        candidate: onlyCandidate.length,
        baseIds: idsOf(onlyBase),
        candidateIds: idsOf(onlyCandidate),
      },
      flipped: changes.flipped(),
      ...(newRows !== undefined && { newRows }),
      ...(failureKinds !== undefined && { failureKinds }),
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

const idsOf = (rows: { id: string }[]): string[] => rows.map(({ id }) => id);

function describe({ summary }: RunReader): Comparison['base'] {
  const { runId, key, rows } = summary;
  const refusal = refusalOf(summary)?.message;
  return { runId, key, rows: rows.total, pending: rows.pending, ...(refusal !== undefined && { refusal }) };
}
