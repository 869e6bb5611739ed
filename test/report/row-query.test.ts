import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { clipAtDifference, piecesOf } from '../../src/analysis/text-difference';
import { RowQuery } from '../../src/report/html/row-query';

const SEEDED = { seed: 1, numRuns: 200 };
const queryOf = (view) => new RowQuery(new URLSearchParams(view));

const TEXTS = [
  ['input', 'Janet’s ducks lay\n16 eggs (a day) at the cafe\u0301.'],
  ['output', "She's paid $2. A 12“ pan."],
  ['reason', 'expected 18'],
];

test.each([
  [{ q: "janet's" }, true],
  [{ q: 'she’s DUCKS' }, true],
  [{ q: '"lay 16 eggs"' }, true],
  [{ q: '“lay 16” paid' }, true],
  [{ q: '"eggs lay"' }, false],
  [{ q: '"ducks la' }, true],
  [{ q: '(a $2.' }, true],
  [{ q: 'd.cks' }, false],
  [{ q: 'caf\u00e9' }, true],
  [{ q: '12"' }, true],
  [{ q: 'expected' }, false],
  [{ q: 'expected', in: 'reason' }, true],
  [{ q: 'expected ducks', in: 'all' }, true],
  [{ q: 'ducks', in: 'output' }, false],
  [{ q: 'gsm-7' }, true],
  [{ q: 'gsm' }, false],
])('the search %j gives %s', (view, isFound) => {
  expect(queryOf(view).fitsText('gsm-7', TEXTS)).toBe(isFound);
});

test('any search finds a text that holds it', () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: 'grapheme' }));
  fc.assert(
    fc.property(text, text, (q, before) => queryOf({ q }).fitsText('', [['output', `${before} ${q}`]])),
    SEEDED,
  );
});

test('the pieces of a difference make up both texts, however much they differ', () => {
  const words = fc.string({
    unit: fc.constantFrom('one ', 'two', '\n', '😀', '報', '. ', ',"'),
    maxLength: 400,
    size: 'max',
  });
  fc.assert(
    fc.property(words, words, (base, candidate) => {
      const pieces = piecesOf(base, candidate);
      const without = (side) => pieces.flatMap(({ text, only }) => (only === side ? [] : text)).join('');
      expect([without('candidate'), without('base')]).toEqual([base, candidate]);
    }),
    SEEDED,
  );
});

test('long texts that differ in many places have only those marked', () => {
  const marked = (base, candidate) =>
    piecesOf(base.join(''), candidate.join('')).flatMap(({ text, only }) => (only === 'candidate' && text ? text : []));
  const lines = Array.from({ length: 600 }, (_, at) => `Order ${at} was sent on Monday.\n`);
  const everyThird = lines.map((line, at) => (at % 3 === 0 ? 'Nothing alike\n' : line));
  expect(marked(lines, everyThird)).toEqual(Array(200).fill('Nothing alike\n'));
  const oneWordEach = lines.map((line) => line.replace('Monday', 'Friday'));
  expect(marked(lines, ['A new start\n', ...oneWordEach])).toEqual(['A new start\n', ...Array(600).fill('Friday')]);
});

test('two texts that differ still do when they are cut', () => {
  const start = fc.string({ unit: fc.constantFrom('a', '😀'), maxLength: 300, size: 'max' });
  fc.assert(
    fc.property(start, fc.nat(200), (shared, rest) => {
      const cut = clipAtDifference(`${shared}X${'.'.repeat(rest)}`, `${shared}Y${'.'.repeat(rest)}`, 100);
      expect(cut).toEqual([expect.stringContaining('X'), expect.stringContaining('Y')]);
      expect(cut.join('')).toMatch(/^[^\ufffd]{0,360}$/);
    }),
    SEEDED,
  );
});
