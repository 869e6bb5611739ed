import type { Catalog } from '../definitions/definition';
import { keyOf } from '../runtime/run-input';
import { openStoredRun } from '../store/stored-run';
import { type ExpectedRun, Exporter } from './exporter';
import { type Conclude, concludeRun, type OutputOptions, type PlannedRun } from './follow-run';
import { plannedRowIds } from './planned-rows';
import { Session } from './session';

/** The part of `withConclusion` that a run with no export need not load. */
export function concludeWithExports(
  options: OutputOptions,
  planned: PlannedRun[],
  catalog: Catalog | undefined,
  use: (conclude: Conclude) => Promise<void>,
): Promise<void> {
  return Session.use(async (session) => {
    const expected = planned.map(({ input, id }): ExpectedRun => {
      const key = keyOf(input);
      const definition = catalog?.find(key);
      if (definition?.kind !== 'evaluation' || 'monitor' in input) return { key, id, scorers: definition?.scorers };
      const rowIds = async () => plannedRowIds(await session.store(), definition, input, id);
      return { key, id, scorers: definition.scorers, rowIds };
    });
    const exporter = await Exporter.prepare(session, options, expected);
    const store = await session.store();
    try {
      await use(async (summary) => {
        const record = await store.runs.find(summary.runId);
        if (record === undefined) return concludeRun({ summary }, store, options);
        const run = await exporter.add({ ...(await openStoredRun(store, record)), summary });
        let report;
        try {
          report = await exporter.writeBundle(run);
        } finally {
          // A full disk must not hide how the run went.
          await concludeRun({ ...run, report }, store, options);
        }
      });
    } finally {
      await exporter.finish();
    }
  });
}
