import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from '@jest/globals';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { hashJson } from '../../src/text/json';
import { baseDir } from './support';

const READ = `
  const { fromFile } = require(${JSON.stringify(join(__dirname, '../../dist/datasets/from-file'))});
  (async () => { for await (const row of fromFile(process.argv[1])) console.log(row.input.length); })()
    .catch((error) => console.log(error.message));`;

test.each([
  [2_750_000, 256, '2750000'],
  [3_400_000, 96, 'line 1: the row is larger than the limit of 8 MiB'],
])(
  'a row of %i empty objects, in a heap of %i MB, gives %j',
  async (count, heap, printed) => {
    const path = join(baseDir, 'empty-objects.jsonl');
    writeFileSync(path, `{"input":[${'{},'.repeat(count - 1)}{}]}`);
    const { stdout } = await promisify(execFile)(process.execPath, [`--max-old-space-size=${heap}`, '-e', READ, path]);
    expect(stdout).toContain(printed);
  },
  60_000,
);

test('hashing a value a piece at a time gives the hash of its canonical form', () => {
  const value = fc.oneof(fc.jsonValue(), fc.constantFrom(undefined, new Date(0), '😀'.repeat(40_000)));
  const check = (values) => expect(hashJson(values)).toBe(hash('sha256', canonicalize(values)));
  fc.assert(fc.property(fc.dictionary(fc.string(), fc.oneof(value, fc.array(value))), check), { seed: 1 });
});
