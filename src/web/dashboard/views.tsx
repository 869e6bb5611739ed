import { oneLine } from '../../common/text';
import { Badge, Facts } from '../../report/html/page';
import { RowDetail, type RowLinks } from '../../report/html/row';
import { plural } from '../../report/wording';
import type { RowResult } from '../../runs/row-result';
import type { RunRecord } from '../../runs/run';
import { links } from './links';
import { type ListedRun, RunTable } from './run-table';

const isMonitor = (run: RunRecord | undefined): boolean => run?.spec.kind === 'monitor';

export interface KeyOverview {
  key: string;
  count: number;
  runs: ListedRun[];
}

export const OVERVIEW_RUNS = 5;

export const Overview = ({ keys }: { keys: KeyOverview[] }) => (
  <>
    <h1>Evaluations and monitors</h1>
    {keys.length === 0 && (
      <p class="card empty verdict">
        This namespace has no runs yet. Start one with <code>temporal-evals run FILE</code>.
      </p>
    )}
    {keys.map(({ key, count, runs }) => {
      const monitor = isMonitor(runs[0]?.record);
      return (
        <section>
          <h2>
            <a href={monitor ? links.monitor(key) : links.runs(key)}>{key}</a>{' '}
            <Badge tone="neutral">{`${monitor ? 'monitor' : 'evaluation'}, ${plural(count, 'run')}`}</Badge>
          </h2>
          <RunTable runs={runs} shown={OVERVIEW_RUNS} />
        </section>
      );
    })}
  </>
);

export const PAGE_RUNS = 50;

export function RunList({ name, runs, page }: { name: string; runs: ListedRun[]; page: number }) {
  const choice = (field: string, label: string, chosen: number) => (
    <label>
      {label}{' '}
      <select name={field}>
        {runs.map(({ record: { id } }, position) => (
          <option value={id} selected={position === chosen}>
            {oneLine(id, 60)}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <>
      <h1>{name}</h1>
      {runs.length > 1 && !isMonitor(runs[0]?.record) && (
        <form class="controls" action="/compare">
          {choice('base', 'Baseline', 1)}
          {choice('candidate', 'Candidate', 0)}
          <button>Compare</button>
        </form>
      )}
      <h2>Runs</h2>
      <RunTable runs={runs} shown={PAGE_RUNS} />
      <div class="controls pager">
        {page > 1 && <a href={links.runs(name, page - 1)}>Newer runs</a>}
        {runs.length > PAGE_RUNS && <a href={links.runs(name, page + 1)}>Older runs</a>}
      </div>
    </>
  );
}

export const RowView = ({ run, row, rowLinks }: { run: RunRecord; row: RowResult; rowLinks: RowLinks }) => (
  <>
    <h1>{`${isMonitor(run) ? 'Trace' : 'Row'} ${row.id}`}</h1>
    <Facts
      facts={[
        ['Status', <Badge tone={row.status}>{row.status}</Badge>],
        ['Run', <a href={links.run(run.id)}>{run.id}</a>],
      ]}
    />
    <div class="card verdict">
      <RowDetail row={row} config={run.spec.config} budget={Infinity} links={rowLinks} />
    </div>
  </>
);
