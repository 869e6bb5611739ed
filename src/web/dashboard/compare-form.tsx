import { isSameScorer, mustMatch } from '../../analysis/comparable';
import { checkCompareOptions } from '../../analysis/compare-runs';
import { shortenAmong } from '../../analysis/leaderboard/names';
import { formatTime } from '../../report/wording';
import { datasetRowsOf, type RunRecord } from '../../runs/run';
import { asText } from '../../text/json';
import { oneLine, plural } from '../../text/text';
import { links } from './links';

const DEFAULTS = checkCompareOptions({});

export const COMPARE_FORM_STYLES = `
.picker { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, 1fr) auto auto; gap: 10px; align-items: end; }
h1 + .picker { margin-top: 14px; }
.picker label, .picker a { font-size: 12.5px; }
.picker label { color: var(--muted); }
.picker a { margin-left: 8px; }
.picker select, .picker input { display: block; width: 100%; height: 35px; margin-top: 2px; text-overflow: ellipsis; }
.picker input { width: 120px; }
.picker button { background: var(--accent); border-color: var(--accent); color: var(--card); font-weight: 600; }
@media (max-width: 720px) {
  .picker { grid-template-columns: auto minmax(0, 1fr); }
  .picker > :has(select) { grid-column: 1 / -1; }
}
`;

const TRAIT_WIDTH = 48;

const pairsOf = ({ spec }: RunRecord): string[] =>
  [spec.config.params, spec.labels].flatMap((values) =>
    Object.entries(values).map(([name, value]) => `${name}=${asText(value)}`),
  );

/**
 * A run's params and labels, and how it departs from an ordinary run.
 *
 * @param listed The runs that it has to be told from.
 */
export function traitsOf(run: RunRecord, listed: RunRecord[]): string[] {
  const { spec } = run;
  let others: string[] | undefined;
  const shortened = (pair: string): string =>
    pair.length <= TRAIT_WIDTH ? pair : shortenAmong(pair, (others ??= listed.flatMap(pairsOf)), TRAIT_WIDTH);
  return [
    ...(spec.isScheduled ? ['scheduled'] : []),
    ...(spec.rescore === undefined ? [] : ['rescore']),
    ...(spec.choice === undefined ? [] : ['chosen rows']),
    ...(run.summary?.stoppedEarly === undefined ? [] : ['stopped early']),
    ...(spec.limit === undefined ? [] : [`limit ${spec.limit}`]),
    ...((spec.trials ?? 1) > 1 ? [`${spec.trials} trials`] : []),
    ...pairsOf(run).map((pair) => oneLine(shortened(pair))),
  ];
}

/** What tells a run from others in a list to pick from. */
export const factsOf = (run: RunRecord, listed: RunRecord[]): string[] => [
  run.status,
  ...traitsOf(run, listed),
  plural(datasetRowsOf(run), 'row'),
  formatTime(run.createdAt).slice(0, 16),
];

/** Whether a comparison would take this baseline, as far as the records tell. */
function suits(base: RunRecord, candidate: RunRecord): boolean {
  const keepsScorers = base.spec.config.scorers.every(
    (scorer) => !mustMatch(scorer) || candidate.spec.config.scorers.some((other) => isSameScorer(scorer, other)),
  );
  const sizes = [base, candidate].map(datasetRowsOf);
  const isWhole = base.status === 'completed' && base.summary?.stoppedEarly === undefined;
  return isWhole && keepsScorers && Math.min(...sizes) >= Math.max(...sizes) * DEFAULTS.minPaired;
}

/**
 * The candidate's own baseline, or else the latest completed run before it that it can be compared with.
 *
 * @param runs Newest first.
 */
export const baselineOf = (candidate: RunRecord, runs: RunRecord[]): RunRecord | undefined =>
  runs.find(({ id }) => id !== candidate.id && id === candidate.spec.baseline?.pinned?.runId) ??
  runs.slice(runs.findIndex(({ id }) => id === candidate.id) + 1).find((run) => suits(run, candidate));

/** The latest completed run that has a baseline, and that baseline. Failing that, the two that are likeliest. */
export function defaultPair(runs: RunRecord[]): { base?: string; candidate?: string } {
  const completed = runs.filter(({ status }) => status === 'completed');
  for (const candidate of completed) {
    const base = baselineOf(candidate, completed);
    if (base !== undefined) return { base: base.id, candidate: candidate.id };
  }
  const base = completed[1] ?? completed[0] ?? runs[1];
  return { base: base?.id, candidate: [...completed, ...runs].find((run) => run !== base)?.id };
}

interface CompareFormProps {
  runs: RunRecord[];
  base?: string;
  candidate?: string;
  minPaired?: string;
  /** Whether to link to the two runs. */
  isLinked?: boolean;
}

export function CompareForm({ runs, base, candidate, minPaired, isLinked = false }: CompareFormProps) {
  const describe = (run: RunRecord): string => [oneLine(run.id, 60), ...factsOf(run, runs)].join(' · ');
  const choice = (name: string, label: string, chosen?: string) => (
    <div>
      <label for={name}>{label}</label>
      {isLinked && chosen && <a href={links.run(chosen)}>Open this run</a>}
      <select id={name} name={name}>
        {runs.map((run) => (
          <option value={run.id} selected={run.id === chosen}>
            {describe(run)}
          </option>
        ))}
      </select>
    </div>
  );
  return (
    <form class="picker" action="/compare">
      {choice('base', 'Baseline', base)}
      {choice('candidate', 'Candidate', candidate)}
      <div title="minPaired: the share of the baseline’s rows that the candidate must have too">
        <label for="minPaired">Least share paired</label>
        <input
          id="minPaired"
          name="minPaired"
          type="number"
          min="0"
          max="1"
          step="any"
          value={minPaired ?? DEFAULTS.minPaired}
          required
        />
      </div>
      <button>Compare</button>
    </form>
  );
}
