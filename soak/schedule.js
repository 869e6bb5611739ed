// A round's faults, made from its seed alone. They come due by the number of calls billed, so that a slow machine meets
// as many as a fast one, and always with work in progress.
const STORMS = ['5xx', 'drop', '429'];
const UPSETS = ['kill', 'freeze', 'sigterm', 'database', 'temporal', 'reset'];

/** Deals all kinds in a random order before it repeats any, so that a short round meets each. */
function* deal(kinds, random) {
  for (;;) {
    const deck = [...kinds];
    while (deck.length > 0) yield deck.splice(Math.floor(random() * deck.length), 1)[0];
  }
}

/** Each fault has `which` and `size`, from 0 to 1, which choose its target and how long it lasts. */
function scheduleFaults({ calls, storms, upsets }, random) {
  function spread(kinds, count, [from, to] = [0, 0.95]) {
    const deck = deal(kinds, random);
    return Array.from({ length: count }, (_, position) => ({
      kind: deck.next().value,
      dueAt: Math.ceil(calls * (from + ((to - from) * (position + random())) / count)),
      which: random(),
      size: random(),
    }));
  }
  // A 429 slows its run down for up to a minute. Spread over the whole round, they would leave no time at full speed.
  const limits = spread(['429'], Math.ceil(storms / 10), [0.42, 0.48]);
  const others = spread(['5xx', 'drop'], storms - limits.length);
  return [...limits, ...others, ...spread(UPSETS, upsets)].sort((a, b) => a.dueAt - b.dueAt);
}

module.exports = { scheduleFaults, STORMS };
