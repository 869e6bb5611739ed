import { z } from 'zod';
import { evalsError } from '../../errors/errors';
import { hashJson } from '../../text/json';
import type { BackendContext } from '../backend';
import { planOf } from './plan';
import { ignore, receive, statusOf } from './rest';
import type { Settings } from './settings';
import { holdsSnapshot, type Snapshot } from './snapshot';
import { note } from './state';

const ROUTE = 'offline-evaluations';

const stored = z.looseObject({
  id: z.string().min(1),
  version: z.int('must be a whole number'),
  key: z.string().nullish(),
});
type Stored = z.output<typeof stored>;

export interface RemoteEvaluation {
  id: string;
  key: string;
  version: number;
}

const evaluations = note<RemoteEvaluation & { execution: string; snapshotHash: string }>('LaunchDarkly evaluation');
export const evaluationOf = (context: BackendContext): Promise<RemoteEvaluation> =>
  evaluations.from('reconcile', context);

/** Written before a PATCH and cleared by its answer, so that a later attempt, on any worker, knows of a lost one. */
interface Unanswered {
  id: string;
  version: number;
  /** The execution that failed because another writer followed. */
  reportedIn?: string;
}
const unanswered = note<Unanswered | null>('LaunchDarkly unanswered update');

/** Creates the evaluation by its key, or gives it this run's settings. */
export async function reconcile(settings: Settings, context: BackendContext): Promise<void> {
  const { execution, config } = context;
  const { snapshot } = await planOf(context);
  const snapshotHash = hashJson(snapshot);
  // An attempt that succeeded may still be repeated, if its worker died before it could tell Temporal.
  const done = await evaluations.get(context);
  if (done?.execution === execution && done.snapshotHash === snapshotHash) return;

  const { id, key, version } = await new Reconciler(settings, context, snapshot).run();
  await evaluations.set(context, { id, key: key || config.key, version, execution, snapshotHash });
  await unanswered.set(context, null);
}

class Reconciler {
  private readonly key;

  constructor(
    private readonly settings: Settings,
    private readonly context: BackendContext,
    private readonly snapshot: Snapshot,
  ) {
    this.key = context.config.key;
  }

  async run(): Promise<Stored> {
    const found = await this.read().catch(ignore(404));
    if (found === undefined) return (await this.create().catch(ignore(409))) ?? this.update(await this.read());
    return (await this.lostUpdateLanded(found)) ? found : this.update(found);
  }

  private read(): Promise<Stored> {
    return receive(this.settings, { method: 'GET', path: [ROUTE, this.key], signal: this.context.signal }, stored);
  }

  private create(): Promise<Stored> {
    const body = { ...this.snapshot, key: this.key, name: this.key };
    return receive(this.settings, { method: 'POST', path: [ROUTE], body, signal: this.context.signal }, stored);
  }

  private async update(found: Stored): Promise<Stored> {
    const updated =
      (await this.patch(found).catch(ignore(409))) ?? (await this.patch(await this.read()).catch(ignore(409)));
    if (updated !== undefined) return updated;
    throw this.conflict('was being updated by another writer, twice in a row, so this run did not update it');
  }

  /** It never sends `name`, so a rename in the UI survives. */
  private async patch({ id, version, outputFormat: stale }: Stored): Promise<Stored> {
    const { settings, context, snapshot } = this;
    const body = { ...snapshot, outputFormat: snapshot.outputFormat ?? (stale ? {} : undefined) };
    await unanswered.set(context, { id, version });
    try {
      return await receive(
        settings,
        { method: 'PATCH', path: [ROUTE, this.key], body, signal: context.signal },
        stored,
      );
    } catch (error) {
      const status = statusOf(error);
      if (status !== undefined && status < 500 && status !== 408) await unanswered.set(context, null);
      throw error;
    }
  }

  /** Tells from a fresh read what became of a PATCH with no answer. It throws if someone else has written since. */
  private async lostUpdateLanded(found: Stored): Promise<boolean> {
    const { context } = this;
    const lost = await unanswered.get(context);
    // An operator who retries after reading the explanation means to overwrite.
    if (!lost || (lost.reportedIn ?? context.execution) !== context.execution) return false;
    if (found.id === lost.id && found.version === lost.version) return false;
    if (found.id === lost.id && found.version === lost.version + 1 && holdsSnapshot(found, this.snapshot)) return true;

    await unanswered.set(context, { ...lost, reportedIn: context.execution });
    throw this.conflict(
      `has been changed by another writer (it is now at version ${found.version}) since this run sent an update ` +
        `of version ${lost.version} and got no answer. The update was not sent again, and their settings are left as they are`,
    );
  }

  private conflict(what: string): Error {
    return evalsError(
      'EvaluationConflict',
      `The LaunchDarkly evaluation "${this.key}" ${what}. Runs that share a key overwrite each other's settings, ` +
        'as a retry of this one will: run them one after another, or give each its own key.',
    );
  }
}
