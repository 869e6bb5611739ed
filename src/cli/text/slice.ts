import type { ComparedSlice, Slicing } from '../../analysis/slices';
import { percentilesText } from '../../report/scorer-wording';
import { sliceName } from '../../report/slice-wording';
import * as words from '../../report/wording';
import { formatCount, oneLine, table } from '../terminal';

const WIDTH = 40;

/** A line for each slice and scorer. The slice's own cells stand only on its first. */
const linesOf = (slice: string[], scorers: string[][]): string[][] =>
  (scorers.length > 0 ? scorers : [[]]).map((cells, position) => [
    ...slice.map((cell) => (position === 0 ? cell : '')),
    ...cells,
  ]);

export function slicesText({ by, slices }: Slicing, trials = 1): string {
  const lines = slices.flatMap(({ value, rows, scorers }) =>
    linesOf(
      [oneLine(sliceName(value), WIDTH), formatCount(rows.total / trials), formatCount(rows.error)],
      scorers.map((scorer) => [
        oneLine(scorer.name, WIDTH),
        words.formatFigure(scorer.mean, words.figuresOf(scorer)),
        words.formatInterval(scorer.ci95, words.figuresOf(scorer)),
        percentilesText(scorer) ?? words.passedText(scorer, { rows }),
      ]),
    ),
  );
  return table([oneLine(by, WIDTH), 'Rows', 'Errors', 'Scorer', 'Mean', '95% interval', 'Passed'], lines);
}

export function comparedSlicesText({ by, slices }: Slicing<ComparedSlice>): string {
  const lines = slices.flatMap(({ value, paired, scorers }) =>
    linesOf(
      [oneLine(sliceName(value), WIDTH), formatCount(paired)],
      scorers.map((scorer) => [
        oneLine(scorer.name, WIDTH),
        words.formatFigure(scorer.baseMean, words.figuresOf(scorer)),
        words.formatFigure(scorer.candidateMean, words.figuresOf(scorer)),
        scorer.pairs === 0 ? '–' : words.formatChange(scorer.delta, words.figuresOf(scorer)),
        words.formatChangeInterval(scorer.ci95, words.figuresOf(scorer)),
      ]),
    ),
  );
  return table([oneLine(by, WIDTH), 'Pairs', 'Scorer', 'Baseline', 'Candidate', 'Change', '95% interval'], lines);
}
