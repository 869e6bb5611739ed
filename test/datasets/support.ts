import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect } from '@jest/globals';
import { fromFile } from '../../src/datasets/from-file';
import { readRows } from '../../src/datasets/read-rows';

export const baseDir = mkdtempSync(join(tmpdir(), 'datasets-'));
afterAll(() => rmSync(baseDir, { recursive: true }));

export const MIB = 1024 * 1024;

export async function read(dataset, options = {}) {
  const rows = [];
  for await (const row of readRows(dataset, { baseDir, signal: new AbortController().signal, ...options })) {
    rows.push(row);
  }
  return rows;
}

export function readFile(name, content, columns = {}, options = {}) {
  writeFileSync(join(baseDir, name), content);
  return read(fromFile(name, columns), options);
}

/** For `rejects.toMatchObject`. */
export const refusal = (message) => ({ type: 'InvalidDataset', message: expect.stringContaining(message) });

export const fixture = (name) => join(__dirname, 'fixtures', name);
export const readFixture = (name, options = {}) => read(fromFile(fixture(name), options));

export const pairsOf = (rows) => rows.map(({ input, expectedOutput }) => [input, expectedOutput]);
