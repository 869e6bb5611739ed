import type { RowHead } from '../../runs/row-head';
import { isFlaky } from '../../runs/trials';
import type { RunSummary } from '../../steps/summary';

/** Stands for every cause that is too rare for the summary. */
export const OTHER_CAUSES = 'other causes';

export const causeName = ({ cause, scorer }: { cause: string; scorer?: string }): string =>
  `${cause} in ${scorer ?? 'the task'}`;

/** The names of a row's errors: the task's, and each scorer's own. */
export function causesOf(head: RowHead, { scorers }: RunSummary): string[] {
  const errors = [
    { cause: head.cause, scorer: undefined },
    ...head.scores.map(({ cause }, position) => ({ cause, scorer: scorers[position]?.name })),
  ];
  return errors.flatMap(({ cause, scorer }) => (cause === undefined ? [] : causeName({ cause, scorer })));
}

/**
 * What a row can be filtered by, each as `filter=value`. A new filter needs a tag here, its name in `RowQuery`, and a
 * control of that name in `RowSection`. A row has the tags of all its trials.
 */
export function tagsOf(trials: RowHead[], summary: RunSummary): string[] {
  const tags = new Set(trials.flatMap((head) => tagsOfTrial(head, summary)));
  return isFlaky(trials) ? [...tags, 'status=flaky'] : [...tags];
}

function tagsOfTrial(head: RowHead, summary: RunSummary): string[] {
  const missed = summary.scorers.filter((_, position) => {
    const status = head.scores[position]?.status;
    return status === 'failed' || status === 'error';
  });
  const isListed = (name: string): boolean => summary.errors.some((error) => causeName(error) === name);
  return [
    `status=${head.status}`,
    ...missed.map(({ name }) => `scorer=${name}`),
    ...causesOf(head, summary).map((name) => `cause=${isListed(name) ? name : OTHER_CAUSES}`),
  ];
}
