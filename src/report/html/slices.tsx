import type { Child } from 'hono/jsx';
import type { ComparedSlice, Slicing } from '../../analysis/slices';
import type { Json } from '../../common/json';
import { formatCount, oneLine } from '../../common/text';
import { sliceName, SLICES_NOTE } from '../slice-wording';
import * as words from '../wording';
import { DeltaPlot, MeanPlot } from './charts';
import { numberColumns, Table } from './page';

/** A longer table starts folded, as it would push the rest of the page out of sight. */
const OPEN_UP_TO = 12;

export const Slices = ({ slicings, trials = 1 }: { slicings: Slicing[]; trials?: number }) => (
  <Section slicings={slicings} counted={['Rows', 'Errors']}>
    {({ rows, scorers }) => (
      <>
        <td class="number" data-name="Rows">
          {formatCount(rows.total / trials)}
        </td>
        <td class="number" data-name="Errors">
          {formatCount(rows.error)}
        </td>
        {scorers.map((scorer) => (
          <Figure
            name={scorer.name}
            figure={words.formatFigure(scorer.mean, words.figuresOf(scorer))}
            note={words.formatInterval(scorer.ci95, words.figuresOf(scorer))}
          >
            {scorer.kind !== 'metric' && scorer.mean !== null && <MeanPlot mean={scorer.mean} interval={scorer.ci95} />}
          </Figure>
        ))}
      </>
    )}
  </Section>
);

export const ComparedSlices = ({ slicings }: { slicings: Slicing<ComparedSlice>[] }) => (
  <Section slicings={slicings} counted={['Pairs']}>
    {({ paired, scorers }) => (
      <>
        <td class="number" data-name="Pairs">
          {formatCount(paired)}
        </td>
        {scorers.map(({ pairs, baseMean, candidateMean, delta, ci95, ...scorer }) => {
          const figures = words.figuresOf(scorer);
          const means = [baseMean, candidateMean].map((mean) => words.formatFigure(mean, figures)).join(' → ');
          return pairs === 0 ? (
            <td data-name={scorer.name}>–</td>
          ) : (
            <Figure
              name={scorer.name}
              figure={words.formatChange(delta, figures)}
              note={`${words.formatChangeInterval(ci95, figures)}; ${means}`}
            >
              {scorer.kind !== 'metric' && (
                <DeltaPlot
                  delta={delta}
                  interval={ci95 && [Math.max(-1, ci95[0]), Math.min(1, ci95[1])]}
                  scale={1}
                  tone="open"
                />
              )}
            </Figure>
          );
        })}
      </>
    )}
  </Section>
);

interface SectionProps<Part> {
  slicings: Slicing<Part>[];
  /** The columns before the scorers'. */
  counted: string[];
  /** Gives a slice's cells. */
  children: (slice: Part) => Child;
}

function Section<Part extends { value: Json; scorers: { name: string }[] }>(props: SectionProps<Part>) {
  const { slicings, counted, children: cellsOf } = props;
  return slicings.length === 0 ? null : (
    <section id="slices">
      <h2>Slices</h2>
      <p class="note small">Each figure has its 95% interval. {SLICES_NOTE}</p>
      {slicings.map(({ by, slices }, position) => (
        <details class="group stacked" open={position === 0 && slices.length <= OPEN_UP_TO}>
          <summary>
            By {oneLine(by)} <span class="muted">{words.plural(slices.length, 'slice')}</span>
          </summary>
          <Table
            label={`By ${oneLine(by)}`}
            columns={['Value', ...numberColumns(...counted), ...(slices[0]?.scorers ?? []).map(({ name }) => name)]}
          >
            {slices.map((slice) => (
              <tr>
                <td>{oneLine(sliceName(slice.value), 60)}</td>
                {cellsOf(slice)}
              </tr>
            ))}
          </Table>
        </details>
      ))}
    </section>
  );
}

const Figure = ({ name, figure, note, children }: { name: string; figure: string; note: string; children: Child }) => (
  <td class="own-line" data-name={name}>
    <div class="plotted">
      {children}
      <b>{figure}</b>
    </div>
    <div class="muted small">{note}</div>
  </td>
);
