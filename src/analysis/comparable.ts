import { type EvalsError, evalsError } from '../errors/errors';
import { isComparedBetweenRuns, notJudgedAgainst, type ScorerConfig } from '../runs/config';
import { editedParts, type Provenance, scorerPart } from '../runs/provenance';
import type { RunReader } from '../runs/reader';
import { shellWord } from '../text/text';

const notComparable = (message: string): EvalsError => evalsError('NotComparable', message);

export const isSameScorer = (one: ScorerConfig, other: ScorerConfig): boolean =>
  [one, other].every(isComparedBetweenRuns) &&
  one.name === other.name &&
  one.version === other.version &&
  (one.kind === 'metric') === (other.kind === 'metric');

/** Whether a candidate must have this scorer of its baseline's, unchanged. */
export const mustMatch = (scorer: ScorerConfig): boolean => scorer.kind !== 'metric' && isComparedBetweenRuns(scorer);

/** How a candidate scores, which is known before it runs. */
export interface Scoring {
  scorers: readonly ScorerConfig[];
  provenance: Provenance | undefined;
}

/** Refuses a baseline for a candidate with these scorers. It needs none of the candidate's results. */
export function checkBaseline(base: RunReader, scoring: Scoring | undefined, minPaired: number): void {
  if (scoring !== undefined) {
    checkScorers(base, scoring.scorers);
    checkUnedited(base, scoring);
    checkUnmixed(base, scoring.provenance);
    if (scoring.scorers.some(({ against }) => against === 'baseline')) checkOutputs(base, minPaired);
  }
  checkFinished(base, minPaired);
}

/** Refuses a candidate that lacks one of the baseline's scorers, since dropping a scorer would hide its regression. */
function checkScorers({ config, name }: RunReader, scorers: readonly ScorerConfig[]): void {
  const problems = config.scorers
    .filter((scorer) => mustMatch(scorer) && !scorers.some((other) => isSameScorer(scorer, other)))
    .map(({ name, version }) => {
      const other = scorers.find((scorer) => scorer.name === name && mustMatch(scorer));
      return other === undefined
        ? `The baseline's scorer "${name}" is missing from the candidate.`
        : `The scorer "${name}" has version ${version} in the baseline and ${other.version} in the candidate.`;
    });
  if (problems.length === 0) return;
  throw notComparable(
    `${problems.join(' ')} Score the baseline's outputs with today's scorers, and compare with the new run: ` +
      `temporal-evals rescore ${shellWord(name)}`,
  );
}

/** A weakened scorer would hide a regression. One whose `version` is set has no fingerprint, so its author decides. */
function checkUnedited(base: RunReader, { provenance }: Scoring): void {
  const edits = editedParts(base.provenance, provenance);
  const edited = base.config.scorers.find((one) => mustMatch(one) && edits.includes(scorerPart(one.name)));
  if (edited === undefined) return;
  throw notComparable(
    `The function of the scorer "${edited.name}" has changed since the baseline. If that changes no score, give it the option ` +
      `version: '${edited.version}'. Otherwise score the baseline's outputs with today's scorers, and compare with the new run: ` +
      `temporal-evals rescore ${shellWord(base.name)}`,
  );
}

/** Refuses a run that was retried after an edit to a scorer, and so has scores of both functions. */
function checkUnmixed({ config, name, provenance }: RunReader, today: Provenance | undefined): void {
  const mixed = config.scorers.find((scorer) => {
    const part = scorerPart(scorer.name);
    return mustMatch(scorer) && provenance?.edited?.includes(part) && today?.fingerprints[part] !== undefined;
  });
  if (mixed === undefined) return;
  throw notComparable(
    `The scorer "${mixed.name}" was edited between the passes of a run, so its scores are of two functions. ` +
      `Score the outputs again, and compare with the new run: temporal-evals rescore ${shellWord(name)}`,
  );
}

/** What can be refused only once the candidate has run. */
export function checkCandidate(base: RunReader, candidate: RunReader): void {
  const shared = candidate.config.scorers.filter((one) => base.config.scorers.some((old) => isSameScorer(one, old)));
  checkUnmixed({ ...candidate, config: { ...candidate.config, scorers: shared } }, candidate.provenance);

  const [judge] = notJudgedAgainst(candidate.config, base.outputsId);
  const isChecked = shared.some(mustMatch) || candidate.config.scorers.some((one) => one.baselineId === base.outputsId);
  if (judge === undefined || isChecked) return;
  throw notComparable(
    `The runs share no scorer, and the pairwise judge "${judge}" has not seen this baseline's outputs. Have it judge them: ` +
      `temporal-evals rescore ${shellWord(candidate.name)} --baseline ${shellWord(base.name)}`,
  );
}

/** A pairwise judge skips the rows that the baseline has no output for, and must not pass a run on the few that are left. */
function checkOutputs({ summary: { runId, rows, errors } }: RunReader, minPaired: number): void {
  const lacking = errors.reduce((sum, { scorer, count }) => sum + (scorer === undefined ? count : 0), 0);
  if (lacking === 0 || (rows.total - lacking) / rows.total >= minPaired) return;
  throw notComparable(
    `${lacking} of the baseline's ${rows.total} rows have no output for a pairwise judge to see. ` +
      `Redo them first, or lower --min-paired: temporal-evals retry ${shellWord(runId)}`,
  );
}

/** Pending rows count as 0, so almost any candidate would beat a baseline that stopped early. */
function checkFinished({ summary: { runId, rows, stoppedEarly } }: RunReader, minPaired: number): void {
  if (rows.pending === 0 || (!stoppedEarly && (rows.total - rows.pending) / rows.total >= minPaired)) return;
  throw notComparable(
    `${rows.pending} of the baseline's ${rows.total} rows are pending. Finish it first: temporal-evals retry ${runId}`,
  );
}
