import { load } from '../common/lazy';
import type * as Definitions from '../definitions/definition';
import type * as LoadFiles from '../definitions/load-files';
import type * as Runner from '../runtime/local-runner';
import type { RunInput } from '../runtime/start-run';
import { findOrStartTemporal } from '../runtime/temporal-target';
import type * as FollowRun from './follow-run';
import { reserveStdout } from './terminal';

export interface PlannedRun {
  input: RunInput;
  id?: string;
}

/** Runs, one after another and on a worker of this command's own, what `plan` picks from the files' definitions. */
export async function runLocally(
  files: string[],
  options: FollowRun.OutputOptions,
  plan: (catalog: Definitions.Catalog) => PlannedRun[],
): Promise<void> {
  if (options.json) reserveStdout();
  const target = await findOrStartTemporal();
  try {
    // Loaded only now, so that an embedded server starts up meanwhile.
    const { loadDefinitions } = load('../definitions/load-files') as typeof LoadFiles;
    const { Catalog } = load('../definitions/definition') as typeof Definitions;
    const { withLocalRunner } = load('../runtime/local-runner') as typeof Runner;
    const { concludeRun, followOwnRun, noteIfContinued } = load('../cli/follow-run') as typeof FollowRun;

    const definitions = await loadDefinitions(files);
    const runs = plan(new Catalog(definitions, files.length === 1 ? String(files[0]) : 'What these files export'));
    await withLocalRunner({ target, definitions }, async (runner) => {
      for (const { input, id } of runs) {
        await noteIfContinued(runner.store, id);
        const summary = await followOwnRun(await runner.start(input, id));
        await concludeRun(summary, runner.store, options);
        if (summary.status === 'cancelled') break;
      }
    });
  } finally {
    await target.embedded?.stop();
  }
}
