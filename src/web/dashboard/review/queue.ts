import { surveyRows } from '../../../analysis/annotated-rows';
import { type Annotation, AnnotationIndex, rowKey } from '../../../runs/annotation';
import type { Store } from '../../../store/store';
import { hashJson } from '../../../text/json';
import { findRow, type FoundRow } from '../whole-row';
import type { NextRequest, Queue, Reviewer, RowAddress } from './protocol';
import type { Target } from './target';

export const QUEUE_LENGTH = 200;
/** How long others pass over a row that someone has been shown. A row left behind is a gap in the random sample. */
const RESERVED_MS = 120_000;

/** Labels that were given before the name was typed stay the reviewer's own. */
export function ownOf(annotations: Annotation[], { author, browser }: Reviewer): Annotation | undefined {
  const by = (name: string) => annotations.find((other) => other.author?.normalize() === name.normalize());
  return by(author ?? browser) ?? by(browser);
}

export interface LabelledRow extends FoundRow {
  annotations: Annotation[];
}

export async function readLabelledRow(store: Store, address: RowAddress, scorer: string): Promise<LabelledRow> {
  const { run, row } = await findRow(store, address.run, String(address.index));
  const known = new AnnotationIndex(await store.annotations.list(run.key, row.id));
  return { run, row, annotations: known.of(row).filter((annotation) => annotation.scorer === scorer) };
}

interface Turn {
  queue: Queue;
  found?: LabelledRow;
}

/**
 * Gives a reviewer the first row of the random order that nobody has labelled or is looking at, and when there are
 * none, the rows that only others have labelled. With `overlaps`, those come first.
 */
export async function nextRow(store: Store, target: Target, request: NextRequest, overlaps: boolean): Promise<Turn> {
  const scorer = target.scorer.name;

  function reserve({ run, row }: FoundRow): Promise<boolean> {
    const name = `review ${hashJson([run.key, scorer, rowKey(row)])}`;
    return store.leases.reserve(name, `review ${request.browser}`, RESERVED_MS);
  }

  async function newQueue(): Promise<Queue> {
    const { annotated, scored, upcoming } = await surveyRows(target.rows, scorer, QUEUE_LENGTH);
    const others = annotated.filter(({ annotations }) => ownOf(annotations, request) === undefined);
    const areLabelled = others.length > 0 && (overlaps || upcoming.length === 0);
    const indexes = areLabelled ? others.slice(0, QUEUE_LENGTH).map(({ index }) => index) : upcoming;
    return { rows: indexes.map(target.addressOf), areLabelled, annotated: annotated.length, scored };
  }

  /** A row that another has reserved stays in the queue, since they may leave it. */
  async function take(queue: Queue): Promise<Turn> {
    const left = { ...queue };
    for (const address of queue.rows) {
      const found = await readLabelledRow(store, address, scorer);
      const isNewlyLabelled = found.annotations.length > 0 && !queue.areLabelled;
      if (found.row.forgotten || ownOf(found.annotations, request) || (isNewlyLabelled && !overlaps)) {
        left.rows = left.rows.filter((other) => other !== address);
        left.annotated += Number(isNewlyLabelled);
      } else if (overlaps || queue.areLabelled || (await reserve(found))) return { queue: left, found };
    }
    return { queue: left };
  }

  if (request.row !== undefined) {
    const found = await readLabelledRow(store, request.row, scorer);
    await reserve(found);
    return { queue: await newQueue(), found };
  }
  const kept = request.queue && (await take(request.queue));
  if (kept?.found) return kept;
  const { queue, found } = await take(await newQueue());
  // Only reserved rows are left, and whoever has them may be gone.
  const [reserved] = queue.rows;
  return { queue, found: found ?? (reserved && (await readLabelledRow(store, reserved, scorer))) };
}
