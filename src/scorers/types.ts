import type { JsonRow, Row, RowInput } from '../datasets/row';
import type { Model } from '../models/model';
import type { Cached, Recording } from '../models/task';
import type { JsonObject } from '../text/json';
import type { Trace } from '../traces/trace';

export interface ScorerArgs<Output = unknown, Data extends RowInput = JsonRow, Params = JsonObject> extends Row<Data> {
  output: Output;
  params: Params;
  trace: Trace;
  /** A folder with a copy of the files that the task left in its own `workDir`. */
  readonly workDir: string;
  /** Aborts on `rowTimeout`, on cancel, and when the worker stops. */
  signal: AbortSignal;
  /** Counts the tokens and dollars that this scorer spends. */
  record: (recording: Pick<Recording, 'usage' | 'cost' | 'model'>) => void;
  cached: Cached;
}

/** Made by `skip(reason)`. */
export interface Skip {
  skipped: true;
  reason: string;
}

export type ScorerReturn = boolean | number | { score: boolean | number; reason?: string; label?: string } | Skip;

/** A row's cell in a confusion matrix. */
export interface Classes {
  expected: string;
  predicted: string;
}

/** A pairwise judge's score for a tie. A win is 1 and a loss 0. */
export const TIE = 0.5;

/** What tells of a pairwise judge's biases in one row. */
export interface PairwiseMarks {
  /** Whether its two orders gave different answers. */
  inconsistent: boolean;
  /** 1 if the run's own output is the longer of the two, −1 if the other is, and else 0. */
  longer: number;
}

export interface Score {
  score: number;
  reason?: string;
  /** A short name for the kind of failure. */
  label?: string;
  /** Only `classification()` gives it. */
  classes?: Classes;
  /** Only `pairwise()` gives it, where it has asked its model. */
  pairwise?: PairwiseMarks;
}

/** What a scorer said, once checked. */
export type Verdict = Score | Skip;

/**
 * A scorer or a metric. Calling it checks what the user's function returns, and throws if that is no score.
 *
 * It is callable for a second reason: TypeScript infers a generic call that gives a function after the
 * call's siblings, which is how a task's output type reaches its scorers.
 */
export interface Scorer<Output = unknown, Data extends RowInput = JsonRow, Params = JsonObject> {
  (args: ScorerArgs<Output, Data, Params>): Promise<Verdict>;
  readonly name: string;
  readonly kind: 'scorer' | 'judge' | 'metric';
  readonly version: string;
  /** @internal The default versions that earlier releases gave this built-in scorer, with the same options. */
  readonly formerVersions?: readonly string[];
  /** A row passes at or above it. Unused for a metric. */
  readonly threshold: number;
  /** As the user set it; when unset, the gate uses 1. */
  readonly minPassRate?: number;
  /** A metric's gates. */
  readonly maxMean?: number;
  readonly maxP95?: number;
  /** Which way is better. Always `higher`, except for metrics. */
  readonly direction: 'higher' | 'lower' | 'neutral';
  /** Such a scorer cannot serve a monitor. */
  readonly needsExpectedOutput: boolean;
  /** @internal A blank expected output, such as an empty cell, is none to it. */
  readonly skipsBlank?: boolean;
  /** Set by `classification()`, whose scores come with `classes`. */
  readonly classifies?: true;
  /** Set by `pairwise()`: what it sets the output beside. */
  readonly against?: 'baseline' | 'expectedOutput';
  /** @internal In a run, the `outputsId` of the baseline that it is against. Each baseline has scores of its own. */
  readonly baselineId?: string;
  /** @internal The text of the user's own function, by which an edit is noticed. */
  readonly source?: string;
  /** @internal The user gave it a `version`, and so decides which edits matter. */
  readonly setsVersion?: boolean;
  /** @internal Set by `latency()`. */
  readonly isLatency?: true;
  /** @internal What a judge calls. */
  readonly model?: Model;
  /** @internal What a judge is asked, for people who check its verdicts. */
  readonly rubric?: string;
  /** @internal Tells those people which of the judge's grades pass. */
  readonly passMark?: (threshold: number) => string;
}
