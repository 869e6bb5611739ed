export interface ClassFigures {
  name: string;
  /** How many rows expect it, and how many got it. */
  support: number;
  predicted: number;
  /** Right / predicted, or `null` when no row got it. */
  precision: number | null;
  /** Right / support, or `null` when no row expects it. */
  recall: number | null;
  /** 2 × right / (support + predicted), which is the harmonic mean of the two above. */
  f1: number;
}

interface Tally {
  name: string;
  support: number;
  predicted: number;
  /** What the rows that expect it got. It is sparse, since a model may invent a class for every row. */
  got?: Map<Tally, number>;
}

/** Counts rows by their expected and predicted class. Names that differ only in case are one class. */
export class ConfusionMatrix {
  private readonly tallies = new Map<string, Tally>();

  add(expected: string, predicted: string): void {
    const [row, column] = [this.tallyOf(expected), this.tallyOf(predicted)];
    // The dataset's spelling is preferred to the model's.
    if (row.support === 0) row.name = expected;
    row.support++;
    column.predicted++;
    row.got ??= new Map();
    row.got.set(column, (row.got.get(column) ?? 0) + 1);
  }

  count(expected: string, predicted: string): number {
    const column = this.tallies.get(predicted.toLowerCase());
    return (column && this.tallies.get(expected.toLowerCase())?.got?.get(column)) ?? 0;
  }

  /** Every class that was expected or predicted. Those that the most rows expect come first. */
  classes(): ClassFigures[] {
    const figures = [...this.tallies.values()].map(({ name, support, predicted }) => {
      const right = this.count(name, name);
      const precision = predicted === 0 ? null : right / predicted;
      const recall = support === 0 ? null : right / support;
      return { name, support, predicted, precision, recall, f1: (2 * right) / (support + predicted) };
    });
    return figures.sort((a, b) => b.support - a.support || b.predicted - a.predicted);
  }

  private tallyOf(name: string): Tally {
    const tally = this.tallies.get(name.toLowerCase()) ?? { name, support: 0, predicted: 0 };
    this.tallies.set(name.toLowerCase(), tally);
    return tally;
  }
}

/** The plain mean of F1. As in scikit-learn, a class that was only ever predicted counts too. */
export const macroF1 = (classes: ClassFigures[]): number | null =>
  classes.length === 0 ? null : classes.reduce((sum, { f1 }) => sum + f1, 0) / classes.length;
