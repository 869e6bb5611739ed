import { Badge, Facts } from '../../report/html/page';
import { RowDetail } from '../../report/html/row-detail';
import type { RowLinks } from '../../report/html/row-parts';
import type { RowResult } from '../../runs/row-result';
import type { RunRecord } from '../../runs/run';
import { findRun } from '../../store/find-run';
import type { Store } from '../../store/store';
import { readRowResults } from '../../store/stored-run';
import { links, wholeNumber } from './links';
import { notFound } from './site';

export interface FoundRow {
  run: RunRecord;
  row: RowResult;
}

/** Takes the run and the index as an address gives them. */
export async function findRow(store: Store, runName = '', indexText = ''): Promise<FoundRow> {
  const run = await findRun(store, runName);
  const index = wholeNumber(indexText) ?? run.total;
  const range = { from: index, to: Math.min(index + 1, run.total) };
  for await (const row of readRowResults(store, run, range)) return { run, row };
  throw notFound(`Run "${run.id}" has no such row.`);
}

export const evidenceLinks = ({ id }: RunRecord): RowLinks => ({
  evidence: ({ index }, { path }) => links.evidence(id, index, path),
  image: ({ index }, position) => links.image(id, index, position),
});

/** A row with none of its text cut. */
export const WholeRow = ({ run, row, uiUrl }: FoundRow & Pick<RowLinks, 'uiUrl'>) => (
  <>
    <Facts
      facts={[
        ['Status', <Badge tone={row.status}>{row.status}</Badge>],
        ['Run', <a href={links.run(run.id)}>{run.id}</a>],
      ]}
    />
    <div class="card verdict">
      <RowDetail
        row={{ id: row.id, trials: [row] }}
        config={run.spec.config}
        budget={Infinity}
        links={{ ...evidenceLinks(run), uiUrl }}
      />
    </div>
  </>
);
