import { labelsOf } from '../../runs/failure-kinds';
import { keyOf, OTHER } from '../../analysis/slice-groups';
import type { NamedHead } from '../../runs/row-head';
import { isFlaky } from '../../runs/trials';
import type { RunSummary } from '../../steps/summary';
import { causeName, causesOf } from '../views/errors';
import type { SlicingView } from '../views/slices';

/** Stands for every cause that is too rare for the summary. */
export const OTHER_CAUSES = 'other causes';

/** The value of the filter `where` that gives a slice's rows. */
export const sliceFilter = (by: string, { name }: { name: string }): string => `${by}=${name}`;

/**
 * What a run's rows can be filtered by, each as `filter=value`. A new filter needs a tag here, its name in `RowQuery`,
 * and a control of that name in `RowSection`.
 */
export class RowTags {
  /** The fields that the rows' heads must have. */
  readonly fields: string[];
  private readonly causes: Set<string>;
  /** For each field, by the key of a value. */
  private readonly sliceTags: Map<string, string>[];

  constructor(
    private readonly summary: RunSummary,
    slicings: SlicingView<unknown>[],
  ) {
    this.fields = slicings.map(({ by }) => by);
    this.causes = new Set(summary.errors.map(causeName));
    this.sliceTags = slicings.map(
      ({ by, slices }) => new Map(slices.map((slice) => [keyOf(slice.value), `where=${sliceFilter(by, slice)}`])),
    );
  }

  /** A row has the tags of all its trials. */
  of(trials: NamedHead[]): string[] {
    const tags = new Set(trials.flatMap((head) => this.ofTrial(head)));
    return isFlaky(trials) ? [...tags, 'status=flaky'] : [...tags];
  }

  private ofTrial(head: NamedHead): string[] {
    const missed = this.summary.scorers.filter((_, position) => {
      const status = head.scores[position]?.status;
      return status === 'failed' || status === 'error';
    });
    return [
      `status=${head.status}`,
      ...missed.map(({ name }) => `scorer=${name}`),
      ...labelsOf(head.scores).map((label) => `label=${label}`),
      ...causesOf(head, this.summary).map((name) => `cause=${this.causes.has(name) ? name : OTHER_CAUSES}`),
      ...this.sliceTags.flatMap(
        (tags, position) => tags.get(keyOf(head.fields[position] ?? null)) ?? tags.get(keyOf(OTHER)) ?? [],
      ),
    ];
  }
}
