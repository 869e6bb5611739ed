import type { PairwiseMarks } from '../scorers/types';
import type { RowStatus } from '../steps/summary';
import { sumUsage, type Usage } from '../steps/usage';
import type { Json } from '../text/json';
import type { ScorerConfig } from './config';
import { type ResultHead, scoreSlot, type Slots, TASK_SLOT } from './result';
import type { RowResult } from './row-result';
import { rowJudge, scoreStatus } from './row-status';

export interface ScoreHead {
  status: RowStatus;
  score?: number;
  label?: string;
  pairwise?: PairwiseMarks;
  /** Of the scorer's own error. */
  cause?: string;
}

/** How a row went, with none of its text. Counts, comparisons and charts need no more. */
export interface RowHead {
  index: number;
  status: RowStatus;
  /** Of the task's error. */
  cause?: string;
  /** In the order of the run's scorers. */
  scores: ScoreHead[];
  /** Of the task and the scorers together. */
  usage: Usage;
}

export interface NamedHead extends RowHead {
  id: string;
  trial?: number;
  forgotten?: true;
  /** The values of the fields that the reader was asked for. */
  fields: (Json | undefined)[];
}

/** A score, or why there is none. */
export type Mark = number | 'error' | 'pending' | 'skipped';

export function markOf(head: ScoreHead | undefined): Mark {
  if (head?.status === 'error' || head?.status === 'skipped') return head.status;
  return head?.score ?? 'pending';
}

/** The fields that a monitor's row takes from its trace. */
export const isTraceField = (name: string): name is 'sessionId' | 'userId' => name === 'sessionId' || name === 'userId';

/** A row's metadata field of that name, or else its variable, or else its trace's field. */
export function fieldOf(
  { metadata, variables = {}, trace }: Pick<RowResult, 'metadata' | 'variables' | 'trace'>,
  name: string,
): Json | undefined {
  const holder = [metadata, variables].find((values) => Object.hasOwn(values, name));
  return holder === undefined && isTraceField(name) ? (trace?.[name] ?? undefined) : holder?.[name];
}

/** Makes the function that gives the head of a row in the store. */
export function headsOfSlots(scorers: ScorerConfig[]): (index: number, slots: Slots<ResultHead>) => RowHead {
  const judge = rowJudge(scorers);
  const slotted = scorers.map((scorer) => ({ scorer, slot: scoreSlot(scorer) }));
  return (index, slots) => {
    const task = slots.get(TASK_SLOT);
    const scores = slotted.map(({ scorer, slot }): ScoreHead => {
      const result = task?.state === 'done' ? slots.get(slot) : undefined;
      return {
        status: scoreStatus(scorer, task, result),
        score: result?.score ?? undefined,
        label: result?.label,
        pairwise: result?.pairwise,
        cause: causeOf(result),
      };
    });
    return { index, status: judge(slots).status, cause: causeOf(task), scores, usage: usageOf(slots.values()) };
  };
}

/** The head of a row that has been read whole. */
export function headOfRow(row: RowResult, scorers: ScorerConfig[], fields: readonly string[] = []): NamedHead {
  const { id, index, trial, forgotten, status, cause } = row;
  const scores = scorers.map(({ name }): ScoreHead => {
    const {
      status = 'pending',
      score,
      label,
      pairwise,
      cause,
    } = row.scores.find((result) => result.name === name) ?? {};
    return { status, score, label, pairwise, cause };
  });
  const usage = usageOf([row, ...row.scores]);
  return {
    id,
    index,
    trial,
    forgotten,
    status,
    cause,
    scores,
    usage,
    fields: fields.map((name) => fieldOf(row, name)),
  };
}

const causeOf = (result: ResultHead | undefined): string | undefined =>
  result?.state === 'error' ? (result.cause ?? 'unknown') : undefined;

const usageOf = (spenders: Iterable<{ usage?: Usage }>): Usage => sumUsage(Array.from(spenders, ({ usage }) => usage));
