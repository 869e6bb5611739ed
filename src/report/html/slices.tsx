import type { Child } from 'hono/jsx';
import type { ComparedSlice, Slicing } from '../../analysis/slices';
import { oneLine, plural } from '../../text/text';
import { passedCell } from '../views/scorers';
import { comparedSlicingView, type SliceFigures, type SlicingView } from '../views/slices';
import { DeltaPlot, MeanPlot } from './charts';
import { numberColumns, Table } from './page';
import type { ViewHref } from './row-section';
import { sliceFilter } from './row-tags';

/** A longer table starts folded, as it would push the rest of the page out of sight. */
const OPEN_UP_TO = 12;

export const Slices = ({ slicings, viewHref }: { slicings: SlicingView<SliceFigures>[]; viewHref: ViewHref }) => (
  <Section slicings={slicings} rowsHref={viewHref} isOwnPage order="Those whose rows pass least come first.">
    {(scorer) => (
      <Figure
        name={scorer.name}
        figure={scorer.mean}
        note={[scorer.interval, `${passedCell(scorer)}${scorer.passRate ? ' passed' : ''}`]
          .filter((part) => part !== '–')
          .join('; ')}
        warning={scorer.errors}
      >
        {scorer.plot && <MeanPlot {...scorer.plot} />}
      </Figure>
    )}
  </Section>
);

/** @param rowsHref Leads to the candidate's rows. */
export const ComparedSlices = ({ slicings, rowsHref }: { slicings: Slicing<ComparedSlice>[]; rowsHref?: ViewHref }) => (
  <Section slicings={slicings.map(comparedSlicingView)} rowsHref={rowsHref} order="Those that fell most come first.">
    {({ name, base, candidate, change, interval, numbers: { kind, pairs, delta, ci95 } }) =>
      pairs === 0 ? (
        <td data-name={name}>–</td>
      ) : (
        <Figure name={name} figure={change} note={`${ci95 === null ? '' : `${interval}; `}${base} → ${candidate}`}>
          {kind !== 'metric' && (
            <DeltaPlot
              delta={delta}
              interval={ci95 && [Math.max(-1, ci95[0]), Math.min(1, ci95[1])]}
              scale={1}
              tone="open"
            />
          )}
        </Figure>
      )
    }
  </Section>
);

interface SectionProps<Figures> {
  slicings: SlicingView<Figures>[];
  order: string;
  rowsHref?: ViewHref;
  /** Whether the rows are on this page. */
  isOwnPage?: boolean;
  /** Gives a scorer's cell. */
  children: (scorer: Figures) => Child;
}

function Section<Figures extends { name: string }>(props: SectionProps<Figures>) {
  const { slicings, order, rowsHref, isOwnPage, children: cellOf } = props;
  return slicings.length === 0 ? null : (
    <section id="slices">
      <h2>Slices</h2>
      <p class="note small">
        {order} Intervals are 95%. Slices describe, and never gate: among many, a few stand out by chance alone.
      </p>
      {slicings.map(({ by, counted, slices }, position) => (
        <details class="group stacked" open={position === 0 && slices.length <= OPEN_UP_TO}>
          <summary>
            By {oneLine(by)} <span class="muted">{plural(slices.length, 'slice')}</span>
          </summary>
          <Table
            label={`By ${oneLine(by)}`}
            columns={['Value', ...numberColumns(...counted), ...(slices[0]?.scorers ?? []).map(({ name }) => name)]}
          >
            {slices.map((slice) => (
              <tr>
                <td>
                  {rowsHref === undefined ? (
                    oneLine(slice.name, 60)
                  ) : (
                    <a href={rowsHref({ where: sliceFilter(by, slice) })} data-view={isOwnPage}>
                      {oneLine(slice.name, 60)}
                    </a>
                  )}
                </td>
                {slice.counts.map((count, column) => (
                  <td class="number" data-name={counted[column]}>
                    {count}
                  </td>
                ))}
                {slice.scorers.map(cellOf)}
              </tr>
            ))}
          </Table>
        </details>
      ))}
    </section>
  );
}

interface FigureProps {
  name: string;
  figure: string;
  /** What the figure leaves out. */
  warning?: string;
  note: string;
  children: Child;
}

const Figure = ({ name, figure, warning, note, children }: FigureProps) => (
  <td class={warning === undefined ? 'own-line' : 'own-line error'} data-name={name}>
    <div class="plotted">
      {children}
      <b>{figure}</b> {warning && <b class="toned">{warning}</b>}
    </div>
    <div class="muted small">{note}</div>
  </td>
);
