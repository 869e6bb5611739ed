import { renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { WatchedFiles } from '../../src/cli/watch/watched-files';
import { tempFolder } from '../support/folders';
import { waitFor } from '../support/wait';

let files;
afterEach(() => files.close());

function setUp() {
  const folder = tempFolder();
  const heard = { changes: 0 };
  files = new WatchedFiles(() => heard.changes++);
  const pathOf = (name) => join(folder, name);
  let saves = 0;
  function save(name) {
    writeFileSync(pathOf(name), '');
    utimesSync(pathOf(name), ++saves, saves);
  }
  function round(names, hasLoaded = true) {
    files.beginRound();
    for (const name of names) files.add(pathOf(name));
    files.endRound({ hasLoaded });
  }
  const hasChanged = () => files.hasChanged;
  for (const name of ['a.ts', 'b.ts', 'c.ts']) save(name);
  return { heard, pathOf, save, round, hasChanged };
}

test.each([
  ['is saved', ({ save }) => save('a.ts')],
  ['is replaced', ({ pathOf }) => renameSync(pathOf('c.ts'), pathOf('a.ts'))],
  ['is deleted', ({ pathOf }) => rmSync(pathOf('a.ts'))],
  ['was missing and appears', ({ save }) => save('rows.csv')],
])('it is a change when a file %s', async (_, change) => {
  const watch = setUp();
  watch.round(['a.ts', 'b.ts', 'rows.csv']);
  expect(watch.hasChanged()).toBe(false);
  // The first change may come before the watching has begun, and the second comes after.
  watch.save('b.ts');
  await waitFor(() => watch.heard.changes > 0);
  watch.heard.changes = 0;
  change(watch);
  expect(await waitFor(() => watch.heard.changes > 0)).toBe(true);
});

test('a file that is no longer read is let go', () => {
  const { save, round, hasChanged } = setUp();
  round(['a.ts', 'b.ts']);
  round(['a.ts']);
  save('b.ts');
  expect(hasChanged()).toBe(false);
});

test('after a failed load, and only then, any module beside the files counts', () => {
  const { save, round, hasChanged } = setUp();
  round(['a.ts'], false);
  save('output.log');
  expect(hasChanged()).toBe(false);
  save('new.ts');
  expect(hasChanged()).toBe(true);

  round(['a.ts']);
  save('newer.ts');
  expect(hasChanged()).toBe(false);
});

test('a file that the round wrote itself is not watched', async () => {
  const { pathOf, save, hasChanged } = setUp();
  files.beginRound();
  await new Promise((resolve) => setTimeout(resolve, 20));
  writeFileSync(pathOf('generated.ts'), '');
  files.add(pathOf('generated.ts'));
  save('generated.ts');
  expect(hasChanged()).toBe(false);
});
