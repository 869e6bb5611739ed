import { settleIfAbandoned } from '../../client/abandoned-runs';
import { Session } from '../../client/session';
import { evalsError, invalidInput, messageOf } from '../../errors/errors';
import type { RunRecord } from '../../runs/run';
import { deleteRun, discardDeadDrafts, findObstacle } from '../../store/deleting/delete-runs';
import { findTraces, forget as forgetTraces } from '../../store/deleting/forget';
import { prune as pruneStore } from '../../store/deleting/prune';
import { findRun } from '../../store/find-run';
import type { Store } from '../../store/store';
import { listIds, plural, shellWord } from '../../text/text';
import type { Conditions } from '../../traces/conditions';
import { EXIT, raiseExitCode } from '../exit-codes';
import { note, oneLine, print } from '../terminal';
import { forgottenText, prunedText, runLine } from '../text/deletion';

interface DryRun {
  dryRun?: boolean;
}

/** In the wrong folder, a new and empty store would let the command report success. */
function withStore(
  use: (store: Store, settle: (run: RunRecord) => Promise<RunRecord>) => Promise<void>,
): Promise<void> {
  return Session.use(async (session) => {
    if (!session.hasStore()) throw invalidInput(`There is no store at ${session.storeLocation}.`);
    const store = await session.store();
    await use(store, (run) => settleIfAbandoned(store, run, session.findClient));
  });
}

export function deleteRuns(references: string[], { dryRun = false }: DryRun): Promise<void> {
  return withStore(async (store, settle) => {
    const halfDeleted = new Set((await store.rows.drafts()).map(({ runId }) => runId));
    // All are found and checked first, so that a mistake deletes nothing.
    const runs = new Map<string, RunRecord>();
    for (const reference of references) {
      if (halfDeleted.has(reference) && (await store.runs.find(reference)) === undefined) {
        note(`An earlier deletion of "${oneLine(reference, 200)}" was interrupted, and has rows left to delete.`);
        continue;
      }
      const run = await settle(await findRun(store, reference));
      const obstacle = await findObstacle(store, run);
      if (obstacle !== undefined) throw evalsError('RunInProgress', `${obstacle} Nothing was deleted.`);
      runs.set(run.id, run);
    }
    for (const run of runs.values()) {
      if (!dryRun) await deleteRun(store, run);
      await print(runLine(run, dryRun));
    }
    if (!dryRun) await discardDeadDrafts(store);
  });
}

export function prune({ olderThan, key, dryRun = false }: DryRun & { olderThan: number; key?: string }): Promise<void> {
  return withStore(async (store, settle) => {
    if (key !== undefined && !(await store.runs.keys()).some((known) => known.key === key))
      note(`No run in namespace "${store.namespace}" of this store has the key "${oneLine(key)}".`);
    const onRun = (run: RunRecord) => print(runLine(run, dryRun));
    await print(
      prunedText(await pruneStore(store, { before: Date.now() - olderThan, key, dryRun, settle, onRun }), dryRun),
    );
  });
}

export function forget({
  trace,
  where,
  dryRun = false,
}: DryRun & { trace?: string[]; where?: Conditions }): Promise<void> {
  if (trace === undefined && where === undefined) throw invalidInput('Give --trace ID or --where attribute=value.');
  if (trace?.some((id) => id.trim() === '')) throw invalidInput('--trace needs an id, and was given an empty one.');
  return withStore(async (store, settle) => {
    for (const run of await store.runs.running()) await settle(run);
    const named = where === undefined ? (trace ?? []).map((id) => id.trim()) : await findTraces(store, where);
    const forgotten = await forgetTraces(store, named, { dryRun });
    await print(forgottenText(forgotten, store.namespace, dryRun));
    if (dryRun) return;

    await clearFiles(store);
    if (forgotten.unfinishedRuns.length === 0) return;
    const { unfinishedRuns } = forgotten;
    note(
      `error: ${plural(unfinishedRuns.length, 'running evaluation')} may write the text again: ` +
        `${listIds(unfinishedRuns, 5, shellWord)}. Wait for the end or cancel, and repeat this command.`,
    );
    raiseExitCode(EXIT.failed);
  });
}

/** Also when nothing matched, since that is how a repeated command finds things. */
async function clearFiles(store: Store): Promise<void> {
  const isCleared = await store.vacuum().catch((error: unknown) => {
    throw evalsError(
      'CannotWrite',
      `The store could not be vacuumed (${messageOf(error)}), so its files may still hold the erased text. ` +
        'Repeat this command when no other program keeps the store busy, and the disk has room for two more copies of it.',
    );
  });
  await print(
    isCleared
      ? 'Vacuumed the store and emptied its -wal file.'
      : 'PostgreSQL keeps the old rows on disk until VACUUM FULL, and in its WAL and backups.',
  );
}
