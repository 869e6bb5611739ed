import { expect, test } from '@jest/globals';
import { OutageWatch } from '../../src/engine/row/outage-watch';

/** Begins a call for each letter, and ends the failures first: `x` is a first attempt, `r` a retry, `o` an answer. */
function after(calls) {
  const watch = new OutageWatch();
  const begun = [...calls].map((letter) => ({ letter, call: watch.begin(letter !== 'r') }));
  for (const { letter, call } of begun) if (letter !== 'o') watch.unanswered(call);
  for (const { letter, call } of begun) if (letter === 'o') watch.answered(call);
  return watch;
}

test.each([
  ['four rows are too few', 'oxxxx', false],
  ['five are enough, though an earlier call is answered later', 'oxxxxx', true],
  ['retries are no evidence', 'oxrrrrrr', false],
  ['an answer between them clears the service', 'xxxoxxx', false],
  ['an answer after them ends it', 'xxxxxo', false],
])('an outage: %s', (_, calls, isOutage) => {
  expect(after(calls).since !== undefined).toBe(isOutage);
});

test("another worker's outage is taken on, unless a call has been answered here since", () => {
  const watch = after('o');
  watch.adopt(1, watch.answeredAt - 1);
  expect(watch.since).toBeUndefined();
  watch.adopt(1, watch.answeredAt + 1);
  expect(watch.since).toBe(1);
});
