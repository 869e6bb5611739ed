import { Catalog } from '../definitions/definition';
import { loadDefinitions } from '../definitions/load-files';
import { Exports } from '../runtime/exports';
import { LocalRunner } from '../runtime/local-runner';
import { keyOf, type RunInput } from '../runtime/run-input';
import type { Session } from '../runtime/session';
import { newRunId } from '../runtime/start-run';
import { findOrStartTemporal } from '../server/temporal-target';
import { conclude, noteIfContinued, type OutputOptions } from './conclude';
import { followOwnRun } from './follow-run';
import { reserveStdout } from './terminal';

export interface LocalOptions extends OutputOptions {
  /** Of the only run. Default: a new one for each. */
  id?: string;
}

/** Runs, one after another and on a worker of this command's own, what `plan` picks from the files' definitions. */
export async function runLocally(
  session: Session,
  files: string[],
  options: LocalOptions,
  plan: (catalog: Catalog) => RunInput[],
): Promise<void> {
  if (options.json) reserveStdout();
  const target = await findOrStartTemporal();
  session.cleanup.add(() => target.embedded?.stop());

  const loaded = await loadDefinitions(files);
  const catalog = new Catalog(loaded, files.length === 1 ? String(files[0]) : 'What these files export');
  const requests = plan(catalog).map((input) => {
    const key = keyOf(input);
    return { key, id: options.id ?? newRunId(key), input };
  });

  const exports = await Exports.prepare(session, options, requests);
  const definitions = loaded.map((definition) => exports.baselines.guard(definition));
  const runner = await LocalRunner.open(session, { target, definitions });
  try {
    for (const request of requests) {
      await noteIfContinued(await session.store(), request.id);
      const handle = await runner.start(request);
      const summary = await followOwnRun(handle, request.key, runner.ending(handle, request));
      await conclude(session, exports, summary, options);
      if (summary.status === 'cancelled') break;
    }
  } finally {
    await exports.finish();
  }
}
