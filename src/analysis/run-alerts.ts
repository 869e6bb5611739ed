import { type AlertChange, type AlertState, isRunAlert, type RunAlert } from '../publish/alert';
import { hasImproved, missedOnNewRows, regressionOf } from '../runs/comparison-gates';
import { missedGates, missedLimits, missedPassRate } from '../runs/gates';
import { missedPairwise, withoutLostErrors } from '../runs/pairwise';
import { type GatedSummary, verdictOf } from '../runs/verdict';
import { mcnemar } from '../stats/mcnemar';
import { type Comparison, comparisonOptions, type ScorerComparison } from '../steps/comparison';
import type { RunSummary, ScorerSummary } from '../steps/summary';
import { figuresOf, formatFigure, formatShare } from '../text/figures';
import { clip, plural } from '../text/text';

const MAX_TEXT = 600;

/** What a scheduled run of an evaluation tells, once it has completed or failed. */
export interface RunFindings {
  /** In epoch milliseconds. */
  startedAt: number;
  /** With its verdict. */
  summary: GatedSummary;
  /** The same, with the gates that it has when there is no baseline. */
  ownSummary: RunSummary;
  /** False when the schedule names its baseline. */
  movesBaseline: boolean;
}

/**
 * The state after a scheduled run, and what changed. A run that is older than the last changes nothing. Errors raise
 * `evals.failing`, and neither raise nor end an alert about quality that they could account for.
 */
export function applyRun(state: AlertState, findings: RunFindings): { state: AlertState; changes: AlertChange[] } {
  const { startedAt, summary } = findings;
  if (startedAt < (state.lastRunAt ?? -Infinity)) return { state, changes: [] };

  const open = state.active.filter(isRunAlert);
  const { raised, ended } = summary.status === 'completed' ? findAlerts(findings, open) : failure(summary);
  const inDoubt = open.filter((alert) => ![...raised, ...ended].some(isLike(alert)));
  const kept = findings.movesBaseline ? state.baseline : undefined;
  const baseline = isNewBaseline(findings, inDoubt) ? summary.runId : kept;
  // Nothing has shown these to have recovered, so they go with no message.
  const isObsolete = ({ type, scorer }: RunAlert): boolean =>
    (type === 'evals.regressed' && baseline !== kept) ||
    (summary.status === 'completed' && scorer !== undefined && !summary.scorers.some(({ name }) => name === scorer));

  const active = [
    ...inDoubt.filter((alert) => !isObsolete(alert)),
    ...raised.map((alert) => ({ ...alert, since: open.find(isLike(alert))?.since ?? startedAt })),
  ];
  const changes = [
    ...ended.filter((alert) => open.some(isLike(alert))).map((alert) => ({ change: 'recovered' as const, alert })),
    ...raised.filter((alert) => !open.some(isLike(alert))).map((alert) => ({ change: 'raised' as const, alert })),
  ];
  return { state: { lastRunAt: startedAt, baseline, active, quietMs: 0 }, changes };
}

/** What a run shows to be wrong, and what it shows to be right. It leaves the rest in doubt. */
interface Evidence {
  raised: RunAlert[];
  ended: RunAlert[];
  /** Whether a gate or a comparison fails in a way that errors could account for. */
  blamesErrors?: boolean;
}

const isLike = (one: RunAlert) => (other: RunAlert) =>
  one.type === other.type && one.scorer === other.scorer && one.isOfBaseline === other.isOfBaseline;

const failing = (text: string): RunAlert => ({ type: 'evals.failing', text: clip(text, MAX_TEXT) });

function failure({ failure: { type, message } = { type: 'Error', message: '' } }: RunSummary): Evidence {
  // What is wrong with a dataset may quote a row.
  const cause = type === 'InvalidDataset' ? 'Its dataset was refused.' : message;
  return { raised: [failing(`The scheduled run failed (${type}). ${cause}`)], ended: [] };
}

function findAlerts({ summary, ownSummary }: RunFindings, open: RunAlert[]): Evidence {
  const { comparison, notComparable } = summary;
  const gated = comparison === undefined ? ownSummary : summary;
  const evidence: Evidence = { raised: [], ended: [] };
  for (const scorer of gated.scorers) {
    checkGates(scorer, comparison, evidence);
    const compared = comparison?.scorers.find(({ name, kind }) => name === scorer.name && kind !== 'metric');
    if (comparison !== undefined && compared !== undefined) checkChange(compared, scorer, comparison, open, evidence);
  }

  const { outcome, reasons } = verdictOf(gated);
  // Whatever else keeps a run from passing is told too, such as a scorer that skipped every row.
  const isUnexplained = outcome !== 'passed' && evidence.raised.length === 0;
  if (evidence.blamesErrors || isUnexplained)
    evidence.raised.push(failing(errorsText(gated) ?? `${reasons.join('. ')}.`));
  else evidence.ended.push(failing('Its scheduled runs no longer fail.'));

  const ofBaseline = (text: string): RunAlert => ({ ...failing(text), isOfBaseline: true });
  if (notComparable === undefined) evidence.ended.push(ofBaseline('Its runs are compared with a baseline again.'));
  else evidence.raised.push(ofBaseline(`It can no longer be compared with its baseline. ${notComparable}`));
  return evidence;
}

function errorsText({ errors }: RunSummary): string | undefined {
  const causes = errors.map(
    ({ cause, scorer = 'the task', count }) => `${plural(count, 'error')} in ${scorer} (${cause})`,
  );
  return causes.length === 0 ? undefined : `Errors kept the scheduled run from passing: ${causes.join(', ')}.`;
}

/** As if its rows with errors had not been there. */
const withoutErrors = (scorer: ScorerSummary): ScorerSummary => {
  const { passRate, scored, errors } = scorer;
  const passed = Math.round((passRate ?? 0) * (scored + errors));
  if (errors === 0) return scorer;
  return { ...scorer, passRate: scored === 0 ? null : passed / scored, pairwise: withoutLostErrors(scorer) };
};

function checkGates(scorer: ScorerSummary, comparison: Comparison | undefined, evidence: Evidence): void {
  const { name, passRate, minPassRate, mean } = scorer;
  const missedBy = (adjust: (one: ScorerSummary) => ScorerSummary): string[] => {
    const newRows = comparison?.newRows;
    const own = newRows?.scorers.filter((other) => other.name === name).map(adjust) ?? [];
    const onNewRows = newRows ? missedOnNewRows({ ...comparison, newRows: { ...newRows, scorers: own } }) : [];
    return [
      ...missedPassRate(adjust(scorer)),
      ...missedPairwise(adjust(scorer)),
      ...(mean === null ? [] : missedLimits(scorer)),
      ...onNewRows,
    ];
  };
  const alertOf = (text: string): RunAlert => ({
    type: 'evals.breached',
    scorer: name,
    text,
    figures: scorer.kind === 'metric' ? { mean, p95: scorer.p95 ?? null } : { passRate, minPassRate },
  });
  if (missedBy((one) => one).length > 0) {
    const certain = missedBy(withoutErrors);
    if (certain.length > 0) evidence.raised.push(alertOf(`${certain.join('. ')}.`));
    else evidence.blamesErrors = true;
  } else if (scorer.scored > 0) {
    evidence.ended.push(
      alertOf(
        `${name} meets its gate again${passRate === null ? '' : `, with a pass rate of ${formatShare(passRate, minPassRate ?? 1)}`}.`,
      ),
    );
  }
}

function checkChange(
  compared: ScorerComparison,
  { errors }: ScorerSummary,
  comparison: Comparison,
  open: RunAlert[],
  evidence: Evidence,
): void {
  const { name, baseMean, candidateMean, delta, worse, better, adjustedP } = compared;
  const baseline = comparison.base.runId;
  const [was, is] = [baseMean, candidateMean].map((mean) => formatFigure(mean, figuresOf(compared)));
  const alertOf = (text: string): RunAlert => ({
    type: 'evals.regressed',
    scorer: name,
    text: `${text}. Its mean is ${is}, and was ${was} in the baseline, ${baseline}.`,
    figures: { baseline, baseMean, candidateMean, delta, worse, better, adjustedP },
  });

  const regression = regressionOf(compared, comparison);
  if (regression !== undefined) {
    if (errors > 0 && mayBeErrors(compared, errors, comparison.alpha)) evidence.blamesErrors = true;
    else evidence.raised.push(alertOf(regression));
    return;
  }
  const alert = alertOf(`${name} no longer regresses`);
  const fall = Math.min(Number(open.find(isLike(alert))?.figures?.delta ?? 0), 0);
  // Half of the fall must be made up, so that a score at the edge of significance raises one alert.
  if (compared.pairs > 0 && delta >= fall / 2) evidence.ended.push(alert);
}

/** A comparison counts an error as 0. This asks whether the rows that fell without one show a regression by themselves. */
function mayBeErrors({ worse, better, decidedBy }: ScorerComparison, errors: number, alpha: number): boolean {
  const fell = Math.max(0, worse - errors);
  return decidedBy?.of !== 'shared' && (fell <= better || mcnemar(better, fell) > alpha);
}

/** Only a significant improvement moves a baseline, so that small falls add up until they show. */
function isNewBaseline({ summary, ownSummary, movesBaseline }: RunFindings, inDoubt: RunAlert[]): boolean {
  const { status, comparison, rows } = summary;
  const isScored = rows.pending === 0 && 1 - rows.error / rows.total >= comparisonOptions.parse({}).minPaired;
  if (!movesBaseline || status !== 'completed' || !isScored) return false;
  if (comparison === undefined) return missedGates(ownSummary).length === 0;
  return summary.passed && hasImproved(comparison) && !inDoubt.some(({ type }) => type === 'evals.regressed');
}
