import type { RunView } from '../views/run';
import { DOCUMENT, sayTable } from '../views/words';
import { Histogram } from './charts';
import { Badge, numberColumns, Table } from './page';
import type { ViewHref } from './row-section';

interface ScorersProps {
  view: RunView;
  /** Each scorer's scores. */
  scores: Float64Array[];
  viewHref: ViewHref;
}

/** A card for each scorer, with its gate, its figures and their distribution. */
export const Scorers = ({ view: { run, scorers, tables }, scores, viewHref }: ScorersProps) =>
  scorers.length === 0 ? null : (
    <>
      <h2>Scorers</h2>
      <div class="grid">
        {scorers.map(({ name, standing, headline, details, hasMisses }, position) => {
          const { kind, threshold } = run.config.scorers.find((other) => other.name === name) ?? {};
          return (
            <section class="card padded">
              <header>
                <h3>{name}</h3>
                <Badge tone={standing.tone}>{standing.text}</Badge>
              </header>
              <p>
                <span class="figure">{headline.figure}</span> <span class="muted small">{headline.of}</span>
              </p>
              <Histogram
                values={scores[position] ?? new Float64Array()}
                threshold={kind === 'metric' ? undefined : threshold}
              />
              <p class="muted small">{details.join(', ')}</p>
              {hasMisses && (
                <a class="small" href={viewHref({ scorer: name })} data-view>
                  Rows that did not pass
                </a>
              )}
            </section>
          );
        })}
      </div>
      {tables.map((table) => (
        <FigureTable table={table} />
      ))}
    </>
  );

export function FigureTable({ table }: { table: RunView['tables'][number] }) {
  const { header, lines } = sayTable(table, DOCUMENT);
  const [first = '', ...columns] = header;
  return (
    <section class="stacked">
      <h2>{table.title}</h2>
      <Table label={table.title} columns={[first, ...numberColumns(...columns)]}>
        {lines.map(([name, ...cells]) => (
          <tr>
            <td>{name}</td>
            {cells.map((cell, position) => (
              <td class="number" data-name={`${columns[position] ?? ''}:`}>
                {cell}
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </section>
  );
}
