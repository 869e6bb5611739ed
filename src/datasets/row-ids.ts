import { hashJson, type Json, type JsonObject } from '../text/json';
import { problemAt, quoteName } from './messages';

const DEFAULT_ID_LENGTH = 12;

/** A hash of the row's question, so that it pairs across runs after a reorder. */
const hashOf = (input: Json, variables: JsonObject = {}): string =>
  hashJson([input, variables]).slice(0, DEFAULT_ID_LENGTH);

/** Hands out the ids of one dataset and keeps them distinct. */
export class RowIds {
  /** Each id with the number that its place ends in. Whole places would double the memory of a large dataset. */
  private readonly taken = new Map<string, number>();
  private readonly repeats = new Map<string, number>();

  /** The row's own id, or else a default one. */
  assign(own: string | number | undefined, input: Json, variables: JsonObject | undefined, place: string): string {
    if (own === undefined) return this.derive(hashOf(input, variables), place);
    const id = String(own);
    if (this.taken.has(id)) {
      // Rows from two joined files bring default ids with them, and a question may be in both.
      const hash = hashOf(input, variables);
      if (id.replace(/-\d+$/, '') === hash) return this.derive(hash, place);
    }
    return this.claim(id, place);
  }

  private claim(id: string, place: string): string {
    const earlier = this.taken.get(id);
    if (earlier !== undefined) {
      const earlierPlace = `${place.split(' ').at(-2) ?? 'row'} ${earlier}`;
      throw problemAt(place, `id ${quoteName(id)} repeats the id of ${earlierPlace}. Every row needs its own id`);
    }
    this.taken.set(id, Number(place.slice(place.lastIndexOf(' ') + 1)));
    return id;
  }

  /** Repeats of a question end in `-2`, `-3` and so on. */
  private derive(hash: string, place: string): string {
    let id = hash;
    while (this.taken.has(id)) {
      const count = (this.repeats.get(hash) ?? 1) + 1;
      this.repeats.set(hash, count);
      id = `${hash}-${count}`;
    }
    return this.claim(id, place);
  }
}
