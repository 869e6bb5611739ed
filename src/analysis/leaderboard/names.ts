import type { RunReader } from '../../runs/reader';
import { differingParams } from '../../runs/variants';
import { oneLine, pairsText } from '../../text/text';
import { sharedStart } from '../text-difference';

/** Names runs by the params in which they differ. Those that their params do not tell apart get their ids too. */
export function namesOf(runs: RunReader[]): string[] {
  const names = differingParams(runs.map(({ config }) => config.params)).map(pairsText);
  return runs.map(({ summary: { runId } }, position) => {
    const name = names[position] ?? '';
    if (name === '') return runId;
    return names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (${runId})`;
  });
}

/** The longest name that is shown whole. */
const WIDTH = 72;
/** The characters that are kept at a name's start, and before and after each place where it parts from another. */
const KEPT = { start: 12, before: 10, after: 16 };

const CUT_WORD = new RegExp(`^\\S{0,${KEPT.before - 1}} `);

/** Cuts long names to the parts in which they differ, as in `prompt=You are…in a formal tone`. No two become the same. */
export function shortenNames(given: string[]): string[] {
  const names = given.map((name) => name.replace(/\s+/g, ' ').trim());
  const short = names.map((name) => shortenAmong(name, names, WIDTH));
  return short.map((name, position) =>
    short.indexOf(name) === short.lastIndexOf(name) ? name : `${name} (${position + 1})`,
  );
}

/** Cuts a name that is wider than `width` to the parts in which it differs from the others. */
export function shortenAmong(name: string, all: string[], width: number): string {
  if (name.length <= width) return name;
  const places = [...new Set(all)].filter((other) => other !== name).map((other) => sharedStart(name, other));
  const spans = places.sort((a, b) => a - b).map((place) => [place - KEPT.before, place + KEPT.after] as const);
  let [text, end] = [name.slice(0, KEPT.start), KEPT.start];
  for (const [from, to] of spans) {
    text += from > end ? `…${name.slice(from, to).replace(CUT_WORD, '')}` : name.slice(end, to);
    end = Math.max(end, to);
  }
  // What room is left goes to the text after the last difference.
  return oneLine((text + name.slice(end, end + width + 1)).replace(/\p{Cs}/gu, ''), width);
}
