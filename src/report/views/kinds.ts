import { type FailureKinds, MAX_KINDS } from '../../runs/failure-kinds';
import type { Comparison } from '../../steps/comparison';
import { formatChange } from '../../text/figures';
import { formatCount, plural } from '../../text/text';
import { quoted, type TextTable } from './words';

/** Failures by label, of a run, a comparison or a monitor. */
export interface KindsView {
  columns: string[];
  lines: {
    name: string;
    /** Finds its rows. A line that sums up the rest has none. */
    label?: string;
    cells: string[];
    tone?: 'good' | 'bad';
  }[];
}

const NO_LABEL = '(no label)';

/** Gives nothing if no failure has a label. */
export function kindsView(kinds: FailureKinds, column: string): KindsView | undefined {
  const all = kinds.list();
  if (all.length === 0) return undefined;
  const rarer = all.slice(MAX_KINDS);
  const rest = [
    { name: `(${plural(rarer.length, 'rarer label')})`, count: rarer.reduce((sum, { count }) => sum + count, 0) },
    { name: NO_LABEL, count: kinds.unlabelled },
  ].filter(({ count }) => count > 0);
  const lines = [...all.slice(0, MAX_KINDS).map((kind) => ({ ...kind, name: kind.label })), ...rest];
  return { columns: [column], lines: lines.map(({ count, ...line }) => ({ ...line, cells: [formatCount(count)] })) };
}

export const comparedKindsView = ({ failureKinds }: Comparison): KindsView | undefined =>
  failureKinds && {
    columns: ['Baseline', 'Candidate', 'Change'],
    lines: failureKinds.map(({ label, base, candidate }) => ({
      name: label ?? NO_LABEL,
      label: label ?? undefined,
      cells: [formatCount(base), formatCount(candidate), formatChange(candidate - base)],
      tone: candidate === base ? undefined : candidate > base ? 'bad' : 'good',
    })),
  };

export const kindsTable = ({ columns, lines }: KindsView = { columns: [], lines: [] }): TextTable => ({
  header: ['Kind of failure', ...columns],
  lines: lines.map(({ name, cells }) => [quoted(name), ...cells]),
});
