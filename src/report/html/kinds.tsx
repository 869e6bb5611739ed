import type { Child } from 'hono/jsx';
import type { KindsView } from '../views/kinds';
import { numberColumns, Table } from './page';
import type { ViewHref } from './row-section';

interface KindsProps {
  kinds: KindsView | undefined;
  title?: string;
  rowsHref?: ViewHref;
  /** Whether the rows are in this page's `RowList`. */
  isOwnPage?: boolean;
  /** Goes under the title. */
  children?: Child;
}

/** Failures by label, each with the way to its rows. */
export const Kinds = ({ kinds, title = 'Kinds of failure', rowsHref, isOwnPage, children }: KindsProps) =>
  kinds === undefined ? null : (
    <section class="kinds" style="max-width:560px">
      <h2>{title}</h2>
      {children}
      <Table label={title} columns={['Label', ...numberColumns(...kinds.columns)]}>
        {kinds.lines.map(({ name, label, cells, tone }) => (
          <tr>
            <td class="wrap">
              {label === undefined || rowsHref === undefined ? (
                <bdi>{name}</bdi>
              ) : (
                <a href={rowsHref({ label })} data-view={isOwnPage}>
                  <bdi>{name}</bdi>
                </a>
              )}
            </td>
            {cells.map((cell, position) => (
              <td class="number">
                {tone && position === cells.length - 1 ? <b class={`${tone} toned`}>{cell}</b> : cell}
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </section>
  );
