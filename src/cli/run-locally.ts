import type * as Definitions from '../definitions/definition';
import { findOrStartTemporal } from '../server/temporal-target';
import type * as FollowRun from './follow-run';
import { reserveStdout } from './terminal';

/** Runs, one after another and on a worker of this command's own, what `plan` picks from the files' definitions. */
export async function runLocally(
  files: string[],
  options: FollowRun.OutputOptions,
  plan: (catalog: Definitions.Catalog) => FollowRun.PlannedRun[],
): Promise<void> {
  if (options.json) reserveStdout();
  const target = await findOrStartTemporal();
  try {
    // Loaded only now, so that an embedded server starts up meanwhile.
    const { loadDefinitions } = await import('../definitions/load-files');
    const { Catalog } = await import('../definitions/definition');
    const { withLocalRunner } = await import('../runtime/local-runner');
    const { followOwnRun, noteIfContinued, withConclusion } = await import('./follow-run');

    const definitions = await loadDefinitions(files);
    const catalog = new Catalog(definitions, files.length === 1 ? String(files[0]) : 'What these files export');
    const runs = plan(catalog);
    await withConclusion(options, runs, catalog, (conclude) =>
      withLocalRunner({ target, definitions }, async (runner) => {
        for (const { input, id } of runs) {
          await noteIfContinued(runner.store, id);
          const summary = await followOwnRun(await runner.start(input, id));
          await conclude(summary, runner.store);
          if (summary.status === 'cancelled') break;
        }
      }),
    );
  } finally {
    await target.embedded?.stop();
  }
}
