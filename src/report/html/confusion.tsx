import { type Classification, type Classifications, macroF1Text, omissionText } from '../../analysis/classifications';
import { formatCount, oneLine } from '../../text/text';
import { formatFigure } from '../wording';
import { numberColumns, Table } from './page';

const LIMITS = { classes: 200, columns: 30 };

/** A section for each `classification()` scorer of the run. */
export const Confusion = ({ classifications }: { classifications: Classifications }) => (
  <>
    {classifications.list(LIMITS).map((classification) => {
      const omission = omissionText(classification);
      return (
        <>
          <h2>
            {classification.scorer} <span class="muted">{macroF1Text(classification)}</span>
          </h2>
          <div class="grid wide" style="align-items:start">
            <Matrix {...classification} />
            <Figures {...classification} />
          </div>
          {omission && <p class="note">{omission}</p>}
        </>
      );
    })}
  </>
);

function Matrix({ scorer, columns, matrix }: Classification) {
  const hasOther = matrix.some(({ other }) => other > 0);
  const headings = numberColumns(...columns.map((name) => oneLine(name, 24)), ...(hasOther ? ['(others)'] : []));
  return (
    <Table label={`Confusion matrix of ${scorer}`} columns={['Expected ↓ Predicted →', ...headings]}>
      {matrix.map(({ expected, counts, other }) => {
        const support = counts.reduce((sum, count) => sum + count, other);
        return (
          <tr>
            <ClassName name={expected} />
            {(hasOther ? [...counts, other] : counts).map((count, position) => (
              <Cell count={count} support={support} isRight={columns[position] === expected} />
            ))}
          </tr>
        );
      })}
    </Table>
  );
}

/** The larger its share of the expected class, the deeper its colour. */
export function Cell({ count, support, isRight }: { count: number; support: number; isRight: boolean }) {
  if (count === 0) return <td class="number muted">0</td>;
  const depth = Math.round(8 + (32 * count) / support);
  return (
    <td
      class={`number ${isRight ? 'good' : 'bad'}`}
      style={`background:color-mix(in srgb, var(--tone) ${depth}%, transparent)`}
    >
      {formatCount(count)}
    </td>
  );
}

const Figures = ({ scorer, classes }: Classification) => (
  <Table label={`Classes of ${scorer}`} columns={['Class', ...numberColumns('Precision', 'Recall', 'F1', 'Rows')]}>
    {classes.map(({ name, precision, recall, f1, support }) => (
      <tr>
        <ClassName name={name} />
        {[precision, recall, f1].map((figure) => (
          <td class="number">{formatFigure(figure)}</td>
        ))}
        <td class="number">{formatCount(support)}</td>
      </tr>
    ))}
  </Table>
);

const ClassName = ({ name }: { name: string }) => (
  <th scope="row" title={name}>
    {oneLine(name, 40)}
  </th>
);
