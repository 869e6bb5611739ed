import { describe, expect, test } from '@jest/globals';
import { noteCalls, startAutoConcurrency } from '../../src/runs/auto-concurrency';
import { haltOf, newPass, noteEnding, noteSpending } from '../../src/runs/pass';
import { NO_CHARGES, paidCall } from '../../src/runs/spending';
import { seededRandom } from '../support/random';

const limits = { concurrency: 4, haltAfter: 3 };
const PASSED = { status: 'passed', worked: true };
const REFUSED = { status: 'error', worked: true, sharedCause: 'HTTP 401' };
const REJECTED = { status: 'error', worked: true, rejection: 'HTTP 400' };

function after(endings, number = 1) {
  const pass = newPass(number, 100, NO_CHARGES);
  endings.forEach((ending, index) => noteEnding(pass, limits, { index, claimedAt: 0 }, ending, 0));
  return pass;
}
const spend = (pass, charges, inputTokens = 0) =>
  noteSpending(pass, pass.number, { usage: { inputTokens, outputTokens: 0 }, charges: { ...NO_CHARGES, ...charges } });

describe('halting', () => {
  test('takes haltAfter consecutive rows, and a success starts the count again', () => {
    const endings = [REFUSED, REFUSED, PASSED, REFUSED, REFUSED];
    expect(haltOf(after(endings), limits)).toBeUndefined();
    expect(haltOf(after([...endings, REFUSED]), limits)).toBe('3 consecutive rows failed, the last with HTTP 401');
  });

  test('comes when the tokenBudget is reached', () => {
    const pass = after([]);
    const halts = [99, 1].map((tokens) => (spend(pass, {}, tokens), haltOf(pass, { ...limits, tokenBudget: 100 })));
    expect(halts).toEqual([undefined, 'its tokenBudget of 100 is spent']);
  });

  test('charges an unanswered call the mean cost, and stops at a call with no price', () => {
    const [pass, budget] = [after([]), { ...limits, costBudget: 1 }];
    const halts = [paidCall(0.1), paidCall(0.3), { unanswered: 2 }, { unanswered: 1 }, paidCall()].map(
      (charges) => (spend(pass, charges), haltOf(pass, budget)?.slice(0, 32)),
    );
    expect(halts.slice(2)).toEqual([undefined, 'its costBudget of $1.00 is spent', 'its costBudget cannot count a ca']);
  });

  test('comes when the first ten rows of the first pass get the same 400, with nothing answered', () => {
    const ten = Array(10).fill(REJECTED);
    expect(haltOf(after(ten), limits)).toMatch('first 10 rows all got HTTP 400');
    const other = { ...REJECTED, rejection: 'HTTP 400 too_long' };
    for (const pass of [after(ten.slice(1)), after(ten, 2), after([PASSED, ...ten]), after([other, ...ten])])
      expect(haltOf(pass, limits)).toBeUndefined();
  });
});

describe("concurrency: 'auto'", () => {
  /** The levels of 60 rounds against a service, whose calls take between half and one and a half of their usual time. */
  function levelsAt(service) {
    const [auto, random] = [startAutoConcurrency(), seededRandom(1)];
    return Array.from({ length: 60 }, (_, round) => {
      const { level } = auto;
      for (let call = 0; call < level; call++) {
        const { ms, isRefused } = service(level, call, round);
        noteCalls(auto, round, { callMs: ms * (0.5 + random()), wasThrottled: isRefused }, round + 1);
      }
      return level;
    });
  }

  test('goes up to 100 while calls are answered no more slowly', () => {
    const levels = levelsAt(() => ({ ms: 1000 }));
    expect([levels[0], levels[10], Math.max(...levels)]).toEqual([8, 100, 100]);
  });

  test.each([3, 60])('settles under a limit of %i at once', (limit) => {
    const levels = levelsAt((_, call) => ({ ms: 1000, isRefused: call >= limit })).slice(10);
    expect(levels.filter((level) => level > limit).length).toBeLessThanOrEqual(2);
    expect(Math.min(...levels)).toBeGreaterThanOrEqual(limit * 0.75);
  });

  test('stays low where calls queue for 4 slots', () => {
    expect(Math.max(...levelsAt((level) => ({ ms: 250 * Math.max(level, 4) })).slice(3))).toBeLessThan(16);
  });

  test('is back near its level a few rounds after a stall', () => {
    expect(levelsAt((_level, _call, round) => ({ ms: round === 20 ? 9000 : 1000 }))[26]).toBeGreaterThanOrEqual(75);
  });

  test('grows again when the rows themselves have become slower', () => {
    expect(levelsAt((_level, _call, round) => ({ ms: round < 6 ? 1000 : 5000 })).at(-1)).toBeGreaterThan(30);
  });
});
