import { hashJson, type Json, type JsonObject } from '../common/json';
import { problemAt } from './messages';

const DEFAULT_ID_LENGTH = 12;

/** Hands out the ids of one dataset and keeps them distinct. */
export class RowIds {
  // Each id with the number that its place ends in. Whole places would double the memory of a large dataset.
  private readonly explicit = new Map<string, number>();
  private readonly derived = new Map<string, number>();
  private readonly repeats = new Map<string, number>();

  claim(id: string, place: string): string {
    refuseIfTaken(this.explicit.get(id), place, 'id repeats the id of');
    refuseIfTaken(this.derived.get(id), place, 'id repeats the default id of');
    this.explicit.set(id, numberOf(place));
    return id;
  }

  /** A hash of the row's question, so that it pairs across runs after a reorder. Repeats end in `-2`, `-3` and so on. */
  derive(input: Json, variables: JsonObject | undefined, place: string): string {
    let id = hashJson([input, variables ?? {}]).slice(0, DEFAULT_ID_LENGTH);
    if (this.derived.has(id)) {
      const count = (this.repeats.get(id) ?? 1) + 1;
      this.repeats.set(id, count);
      id = `${id}-${count}`;
    }
    refuseIfTaken(this.explicit.get(id), place, 'the default id repeats the id of');
    this.derived.set(id, numberOf(place));
    return id;
  }
}

const numberOf = (place: string): number => Number(place.slice(place.lastIndexOf(' ') + 1));

function refuseIfTaken(earlier: number | undefined, place: string, problem: string): void {
  if (earlier === undefined) return;
  const earlierPlace = Number.isNaN(earlier) ? 'an earlier row' : `${place.split(' ').at(-2) ?? 'row'} ${earlier}`;
  throw problemAt(place, `${problem} ${earlierPlace}. Every row needs its own id`);
}
