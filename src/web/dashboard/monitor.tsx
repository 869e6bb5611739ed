import { Row, RowColumns } from '../../report/html/row';
import { formatShare, formatFigure, plural } from '../../report/wording';
import type { RowResult } from '../../runs/row-result';
import type { RunRecord } from '../../runs/run';
import type { Store } from '../../store/store';
import { readRowResults } from '../../store/stored-run';
import { links } from './links';
import { type ListedRun, RunTable } from './run-table';
import { Trend, type TrendPoint } from './trend';

const RECENT_TRACES = 25;
const RECENT_RUNS = 12;
const TRACE_BUDGET = 20_000;

interface RecentTrace {
  record: RunRecord;
  row: RowResult;
}

const timeOf = ({ summary, record }: ListedRun): number =>
  summary.window === undefined ? record.createdAt : Date.parse(summary.window.to);

/** The page of a monitor's runs. A backfill runs old windows late, so they go by trace time. */
export async function monitorView(store: Store, key: string, runs: ListedRun[]) {
  const newestFirst = runs.toSorted((a, b) => timeOf(b) - timeOf(a));
  const oldestFirst = newestFirst.toReversed();
  const allTimes = runs.map(timeOf);
  const times: [number, number] = [Math.min(...allTimes), Math.max(...allTimes)];
  const pointsOf = (read: (run: ListedRun) => Omit<TrendPoint, 'runId' | 'time'> | undefined): TrendPoint[] =>
    oldestFirst.flatMap((run) => {
      const point = run.record.status === 'running' ? undefined : read(run);
      return point === undefined ? [] : { ...point, runId: run.record.id, time: timeOf(run) };
    });

  const trends = (runs[0]?.record.spec.config.scorers ?? []).map(({ name, kind, version }) => {
    // Another version measures something else, and would show as a jump in quality.
    const isOutdated = ({ record }: ListedRun): boolean =>
      record.spec.config.scorers.some((other) => other.name === name && other.version !== version);
    const points = pointsOf((run) => {
      const { mean = null, ci95 } = run.summary.scorers.find((scorer) => scorer.name === name) ?? {};
      return mean === null || isOutdated(run) ? undefined : { value: mean, interval: ci95 };
    });
    const note = `mean and 95% interval${runs.some(isOutdated) ? `, version ${version} only` : ''}`;
    return (
      <Trend name={name} note={note} points={points} times={times} isShare={kind !== 'metric'} format={formatFigure} />
    );
  });
  const persisted = pointsOf(({ summary: { rows } }) =>
    rows.total === 0 ? undefined : { value: rows.persisted / rows.total },
  );
  const recent = await recentTraces(store, newestFirst);

  return (
    <>
      <h1>{key}</h1>
      <p class="note">A monitor, over its latest {plural(runs.length, 'window')}. Times are UTC.</p>
      <h2>Trends</h2>
      <div class="grid wide">
        {trends}
        <Trend
          name="Persisted ratio"
          note="sampled traces that got a score"
          points={persisted}
          times={times}
          isShare
          format={formatShare}
        />
      </div>
      <h2>Recent scores</h2>
      <div class="card">
        <RowColumns names={['Status', 'Trace', 'Input', 'Output', 'Scores']} />
        {recent.map(({ record, row }) => (
          <Row
            row={row}
            config={record.spec.config}
            budget={TRACE_BUDGET}
            links={{ whole: ({ index }) => links.row(record.id, index) }}
          />
        ))}
        {recent.length === 0 && <p class="row empty">These windows held no traces.</p>}
      </div>
      <h2>Runs</h2>
      <RunTable runs={newestFirst} shown={RECENT_RUNS} />
      <p class="note">
        <a href={links.runs(key)}>All runs</a>
      </p>
    </>
  );
}

/** Windows may overlap, and a trace is shown once. */
async function recentTraces(store: Store, runs: ListedRun[]): Promise<RecentTrace[]> {
  const traces = new Map<string, RecentTrace>();
  for (const { record } of runs) {
    for await (const row of readRowResults(store, record)) {
      if (row.status !== 'pending' && !traces.has(row.id)) traces.set(row.id, { record, row });
      if (traces.size === RECENT_TRACES) return [...traces.values()];
    }
  }
  return [...traces.values()];
}
