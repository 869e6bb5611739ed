import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from '@jest/globals';
import { importAnnotations } from '../../src/annotation-import/import-annotations';
import { Store } from '../../src/store/store';
import { tempFolder } from './folders';
import { storedRun } from './stored-runs';

/** A store for the tests of one file, with judged runs to annotate. Annotations that a test writes out are made up. */
export function annotatedRuns() {
  let store;
  beforeAll(async () => (store = await Store.open('default', join(tempFolder(), 'evals.db'))));
  afterAll(() => store.close());

  function importFile(run, content, { name = 'a.csv', ...options } = {}) {
    const path = join(tempFolder(), name);
    writeFileSync(path, content);
    return importAnnotations(store, run, path, { scorer: 'right', ...options });
  }

  return {
    store: () => store,
    /** As `storedRun`, with a judge named `right`. Only runs that are given one key share annotations. */
    judgedRun: (rows, { judge, key = randomUUID(), ...options } = {}) =>
      storedRun(rows, { store, key, scorers: [{ kind: 'judge', threshold: 0.5, ...judge }], ...options }),
    importFile,
    /** Imports `[id, value]` pairs. */
    annotate: (run, pairs, options) => importFile(run, ['id,value', ...pairs].join('\n'), options),
  };
}
