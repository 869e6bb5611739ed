import fc from 'fast-check';

/** It shows as written only if it was escaped, and else sets `window.ran`. */
export const SCRIPT = '</pre></script><script>window.ran = 1</script><img src=x onerror="window.ran = 1"><!--';

const PIECES = [
  SCRIPT,
  ...'<b> </code> </details> ]]> & &amp; " \' | ` * _ ~~ \\ $x$ [a](b) ![a](b) @team #1 https://example.com www.example.com'.split(
    ' ',
  ),
  ...['=1+1', '+', '-', '@', ',', ';', ' ', '\t', '\n', '\r', '\r\n', '\n\n# '],
  ...['\u001b[2J', '\u009b', '\0', '\u0007', '\u202e', '\uffff', '\ud83d', 'é', '😀', 'word'],
];

/** Seeded texts made of whatever means something to HTML, XML, Markdown, a spreadsheet or a terminal. */
export const hostileTexts = (count) =>
  fc.sample(fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 5 }), { seed: 1, numRuns: count });

/** A failing row with the text in each field. */
export const rowWith = (text, index) => ({
  id: `${text}${index}`,
  input: text,
  output: text,
  expectedOutput: text,
  scores: [0],
  reason: text,
});
