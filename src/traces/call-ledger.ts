import { hashJson, isRecord } from '../text/json';
import type { Call } from './conventions/reading';
import { isPythonRepr } from './conventions/values';

/** One mention of a tool call: its span, a model's request for it, or a message that tells of it afterwards. */
export interface Mention extends Call {
  /** Orders the calls. */
  atMs: number;
  /** When the span that has it started. */
  sinceMs: number;
  /** Of the tool's own span. */
  latencyMs?: number;
}

export interface Entry extends Mention {
  /** The ids under which messages have told of it. */
  toldAs: Set<string>;
}

/** Says whether a mention may be of that call, when their ids do not settle it. */
type Fits = (entry: Entry, mention: Mention) => boolean;

/** The distinct tool calls of a trace, as they are pieced together from their mentions. */
export class CallLedger {
  readonly entries: Entry[] = [];
  private readonly index = new Map<string, Set<Entry>>();

  add(mention: Mention): Entry {
    const entry = { ...mention, toldAs: new Set<string>() };
    this.entries.push(entry);
    this.merge(entry, mention);
    return entry;
  }

  withId(id: string): Entry | undefined {
    const [first] = this.index.get(idKey({ id }) ?? '') ?? [];
    return first;
  }

  /**
   * Finds the known call of each mention in one list. No two get the same, which is what keeps two identical calls two.
   * The surest evidence goes first: the id, then the name with the arguments, then the name alone if an id is missing.
   */
  match(mentions: Mention[], fits: Fits): Map<Mention, Entry> {
    const rounds: [(call: Call) => string | undefined, Fits][] = [
      [idKey, () => true],
      [argumentsKey, fits],
      [nameKey, (entry, mention) => (entry.id === undefined || mention.id === undefined) && fits(entry, mention)],
    ];
    const matches = new Map<Mention, Entry>();
    const taken = new Set<Entry>();
    const untaken = new Map<string, Entry[]>();
    for (const [keyOf, accepts] of rounds) {
      for (const mention of mentions) {
        const key = matches.has(mention) ? undefined : keyOf(mention);
        if (key === undefined) continue;
        const queue = untaken.get(key) ?? [...(this.index.get(key) ?? [])].filter((entry) => !taken.has(entry));
        untaken.set(key, queue);
        const place = queue.findIndex((entry) => !taken.has(entry) && accepts(entry, mention));
        const [entry] = place < 0 ? [] : queue.splice(place, 1);
        if (entry === undefined) continue;
        taken.add(entry);
        matches.set(mention, entry);
      }
    }
    for (const [mention, entry] of matches) this.merge(entry, mention);
    return matches;
  }

  /** The first value stands, unless it is a poor copy: a tool's span may have one bare argument, or a `repr`. */
  merge(entry: Entry, call: Call): void {
    entry.id ??= call.id;
    entry.name ??= call.name;
    if (entry.arguments === undefined || (!isRecord(entry.arguments) && isRecord(call.arguments))) {
      entry.arguments = call.arguments;
    }
    if (call.result !== undefined && (entry.result === undefined || isPythonRepr(entry.result))) {
      entry.result = call.result;
    }
    for (const key of [idKey(call), argumentsKey(call), nameKey(call)]) {
      if (key !== undefined) this.index.set(key, (this.index.get(key) ?? new Set<Entry>()).add(entry));
    }
  }
}

const idKey = ({ id }: Call): string | undefined => id && `id ${id}`;
const nameKey = ({ name }: Call): string | undefined => name && `name ${name}`;
const argumentsKey = ({ name, arguments: args }: Call): string | undefined =>
  name && `arguments ${hashJson([name, args ?? {}])}`;
