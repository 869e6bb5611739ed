import type { ComparedSlice, Slicing } from '../../analysis/slices';
import { asText, type Json } from '../../text/json';
import { formatCount, plural } from '../../text/text';
import { type ChangeFigures, changeFigures } from './comparison';
import { passedCell, type ScorerFigures, scorerFigures } from './scorers';
import { quoted, type TextTable, type Words } from './words';

const WIDTH = 40;

export interface SliceView<Figures> {
  value: Json;
  name: string;
  /** Under the slicing's `counted`. */
  counts: string[];
  scorers: Figures[];
}

export interface SlicingView<Figures> {
  by: string;
  /** The columns before the scorers'. */
  counted: string[];
  /** The weakest first. */
  slices: SliceView<Figures>[];
}

export interface SliceFigures extends ScorerFigures {
  /** As in `7 errors`. The mean leaves them out, so they stand beside it. */
  errors?: string;
  /** What to draw, from 0 to 1. */
  plot?: { mean: number; interval: [number, number] | null };
}

/** An empty text would leave its line with no name, and `1` must be told from `"1"`. */
function named<Part extends { value: Json }>(slices: Part[]): (Part & { name: string })[] {
  const names = slices.map(({ value }) => (value === null ? '(none)' : asText(value).trim() || '(empty)'));
  return slices.map((slice, position) => {
    const name = names[position] ?? '';
    return { ...slice, name: names.indexOf(name) === names.lastIndexOf(name) ? name : JSON.stringify(slice.value) };
  });
}

export const slicingView = ({ by, slices }: Slicing, trials = 1): SlicingView<SliceFigures> => ({
  by,
  counted: trials > 1 ? ['Rows', 'Trials', 'Errors'] : ['Rows', 'Errors'],
  slices: named(slices).map(({ value, name, rows, scorers }) => ({
    value,
    name,
    counts: [rows.total / trials, ...(trials > 1 ? [rows.total] : []), rows.error].map(formatCount),
    scorers: scorers.map((scorer) => {
      const { kind, mean, ci95, errors } = scorer;
      return {
        // Pending rows lower no figure of a slice, whether its run is unfinished or has stopped early.
        ...scorerFigures(scorer, { rows, status: 'running' }),
        errors: errors > 0 ? plural(errors, 'error') : undefined,
        plot: kind === 'metric' || mean === null ? undefined : { mean, interval: ci95 },
      };
    }),
  })),
});

export const comparedSlicingView = ({ by, slices }: Slicing<ComparedSlice>): SlicingView<ChangeFigures> => ({
  by,
  counted: ['Pairs'],
  slices: named(slices).map(({ value, name, paired, scorers }) => ({
    value,
    name,
    counts: [formatCount(paired)],
    scorers: scorers.map(changeFigures),
  })),
});

export const sliceTable = (view: SlicingView<SliceFigures>): TextTable =>
  tableOf(view, ['Mean', '95% interval', 'Passed'], (scorer) => [
    scorer.errors === undefined ? scorer.mean : `${scorer.mean} (${scorer.errors})`,
    scorer.interval,
    passedCell(scorer),
  ]);

export const comparedSliceTable = (view: SlicingView<ChangeFigures>): TextTable =>
  tableOf(view, ['Baseline', 'Candidate', 'Change', '95% interval'], ({ base, candidate, change, interval }) => [
    base,
    candidate,
    change,
    interval,
  ]);

/** A line for each slice and scorer. The slice's own cells stand only on its first. */
function tableOf<Figures extends { name: string }>(
  { by, counted, slices }: SlicingView<Figures>,
  columns: string[],
  cellsOf: (scorer: Figures) => string[],
): TextTable {
  const lines = slices.flatMap(({ name, counts, scorers }) => {
    const own: Words[] = [quoted(name, WIDTH), ...counts];
    if (scorers.length === 0) return [own];
    return scorers.map((scorer, position) => [
      ...own.map((cell) => (position === 0 ? cell : '')),
      quoted(scorer.name, WIDTH),
      ...cellsOf(scorer),
    ]);
  });
  return { header: [quoted(by, WIDTH), ...counted, 'Scorer', ...columns], lines };
}
