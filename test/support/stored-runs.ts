import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterAll } from '@jest/globals';
import { failedResult, plainResult, scoreSlot, TASK_SLOT } from '../../src/runs/result';
import { paidCall } from '../../src/runs/spending';
import { persist } from '../../src/exports/exports';
import { ResultWrite } from '../../src/store/result-writer';
import { Store } from '../../src/store/store';
import { openStoredRun } from '../../src/store/stored-run';
import { tempFolder } from './folders';

const location = join(tempFolder(), 'evals.db');
let opened;
const ownStore = () => (opened ??= Store.open('default', location));
afterAll(async () => (await opened)?.close());

const SCORER = { name: 'right', kind: 'scorer', version: '1', threshold: 1, direction: 'higher' };
const TIMING = { startedAt: 0, latencyMs: 20 };

/** Rows from `[count, row]` pairs. */
export const repeated = (...groups) => groups.flatMap(([count, row]) => Array(count).fill(row));

function scoreResult(scorer, score, reason, label) {
  const slot = scoreSlot(scorer);
  if (score === 'error') return failedResult(slot, 1, 'HTTP 500', reason ?? 'The judge is down.');
  if (score === 'skipped') return plainResult(slot, 'skipped', 1, { reason, ...TIMING });
  return { ...plainResult(slot, 'done', 1, { reason, label, ...TIMING }), score };
}

async function resultsOf(
  store,
  ref,
  scorers,
  {
    output = 'an answer',
    error,
    cause,
    scores = [],
    reason,
    label,
    files,
    cost,
    recorded,
    messages,
    latencyMs = TIMING.latencyMs,
  },
) {
  if (error !== undefined) return [failedResult(TASK_SLOT, 1, cause ?? 'HTTP 400', error)];
  const stored = Object.entries(files ?? {}).map(async ([path, text]) => {
    const content = Buffer.from(text);
    return { path, bytes: content.length, sha256: await store.blobs.put(ref, content) };
  });
  const evidence = files && (await Promise.all(stored));
  const task = plainResult(TASK_SLOT, 'done', 1, {
    value: output,
    evidence,
    ...TIMING,
    latencyMs,
    recorded: cost ? { ...recorded, cost } : recorded,
    conversation: messages,
  });
  return [
    { ...task, usage: { inputTokens: 10, outputTokens: 5 }, ...(cost && { charges: paidCall(cost) }) },
    ...scores.map((score, position) => scoreResult(scorers[position], score, reason, label)),
  ];
}

/**
 * Writes a finished run into a store with no workflow, and opens it. A row is its score, `'pending'`, or
 * `{ id, input, expectedOutput, output, error, cause, scores, reason, label, files, metadata, cost, latencyMs,
 * recorded, messages }`; a score may be `'error'` or `'skipped'`. With the option `trials`, so
 * many consecutive rows are the trials of one.
 */
export async function storedRun(rows, options = {}) {
  const {
    id = randomUUID(),
    key = 'qa',
    scorers = [{}],
    labels = {},
    status = 'completed',
    trials,
    params = {},
  } = options;
  const store = options.store ?? (await ownStore());
  const config = { key, params, generation: {}, scorers: scorers.map((scorer) => ({ ...SCORER, ...scorer })) };
  const given = rows.map((row) => (typeof row === 'object' ? row : { scores: [row] }));
  const ref = await store.rows.newDraft(id);
  await store.rows.append(
    ref,
    given.map(({ id, input, expectedOutput, metadata = {} }, index) => {
      const [number, trial] = trials ? [Math.floor(index / trials), index % trials] : [index];
      return { id: id ?? `r${number}`, index, trial, input: input ?? `q${number}`, expectedOutput, metadata };
    }),
  );
  for (let from = 0; from < rows.length; from += 500) {
    const writes = given.slice(from, from + 500).map(async (row, offset) => {
      const results = row.scores?.[0] === 'pending' ? [] : await resultsOf(store, ref, config.scorers, row);
      await store.results.write(results.map((result) => new ResultWrite(ref, from + offset, result)));
    });
    await Promise.all(writes);
  }
  const spec = {
    kind: 'evaluation',
    config,
    givenParams: {},
    labels,
    trials,
    workflowId: id,
    taskQueue: 'none',
    ...options.spec,
  };
  await store.runs.create({ id, ref, total: rows.length, spec });
  await store.runs.close(id, { status });
  return openStoredRun(store, await store.runs.get(id));
}

/** The folder of a new bundle of {@link storedRun}. */
export async function bundleOf(rows, { dir = join(tempFolder(), 'bundle'), ...options } = {}) {
  return (await persist({ run: await storedRun(rows, options), changes: [] }, dir)).outputDir;
}

/** The text of every file under a folder, by its relative path. */
export function filesUnder(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(dir, path), readFileSync(path, 'utf8')]));
}
