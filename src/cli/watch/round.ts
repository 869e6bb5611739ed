import { setImmediate } from 'node:timers/promises';
import type { RunHandle } from '../../client/run-handle';
import { keyOf, type RunInput, type RunRequest } from '../../client/run-input';
import type { Session } from '../../client/session';
import type { Definition } from '../../definitions/definition';
import { loadDefinitions, warmUpLoader } from '../../definitions/load-files';
import { invalidInput } from '../../errors/errors';
import { registerEnvironmentKeys } from '../../errors/secrets';
import { LocalRunner, type LocalRunnerOptions } from '../../runner/local-runner';
import { findEndedRun } from '../../store/find-run';
import type { Store } from '../../store/store';
import { openToCompare } from '../../store/stored-run';
import { onStopSignal } from '../signals';
import { isSupervised, keepForLaterRounds, recall, remember, report } from '../supervisor/child';
import { note, print } from '../terminal';
import { flipsText } from './flips-text';
import { reportSources } from './report-sources';

const ASK_EVERY_MS = 100;

/** A child's side of `run --watch`: one pass over the files' evaluations. */
export class Round {
  private readonly catchUpOnSources = reportSources();

  private constructor(
    private readonly store: Store,
    private readonly runner?: LocalRunner,
  ) {}

  /**
   * Does all that can be done without the user's files, and waits until there is something to run. It gives nothing if
   * the user stops the watch first.
   */
  static async next(session: Session, worker: LocalRunnerOptions): Promise<Round | undefined> {
    if (!isSupervised) throw invalidInput('--watch needs a child process, so it does not work under a debugger.');
    const store = await session.store();
    // A row ended the process that began this round. Its steps are waiting, so no worker may poll without definitions.
    if (recall('round') === true) return new Round(store);

    await warmUpLoader();
    const runner = await LocalRunner.open(session, worker);
    // On any other server, the workflow that does this would be seen, and perhaps billed.
    if (worker.target.embedded !== undefined) await runner.warmUp();
    const round = new Round(store, runner);

    const stop = new AbortController();
    const stopListening = onStopSignal(() => stop.abort());
    while (!stop.signal.aborted && !report({ wantsRound: true }).hasRound) await setImmediate();
    stopListening();
    remember('round', true);
    return stop.signal.aborted ? undefined : round;
  }

  async load(files: string[]): Promise<Definition[]> {
    const definitions = await loadDefinitions(files).finally(this.catchUpOnSources);
    report({ hasLoaded: true });
    // The worker is older than the variables that the files have set.
    registerEnvironmentKeys();
    return definitions;
  }

  /** The worker that was made ahead, if one was, now with these definitions. */
  readyRunner(definitions: Definition[]): LocalRunner | undefined {
    this.runner?.catalog.add(definitions);
    return this.runner;
  }

  /** Holds `--failed-in @latest` to the run that it meant at first. It would otherwise drop each row that gets fixed. */
  async pin(input: RunInput): Promise<RunInput> {
    if (!('failedIn' in input) || !input.failedIn?.includes('@latest')) return input;
    const name = `failed in, for ${input.evaluation}`;
    const known = recall(name);
    const failedIn =
      typeof known === 'string' ? known : (await findEndedRun(this.store, input.failedIn, input.evaluation)).id;
    keepForLaterRounds(name, failedIn);
    return { ...input, failedIn };
  }

  /** Whether a file has changed since this round began, so that its results are out of date. */
  isOvertaken(): boolean {
    this.catchUpOnSources();
    return report({}).isOvertaken === true;
  }

  /** Cancels the run if a change overtakes it, so that no more is paid for code that is gone. */
  follow<Value>(handle: Pick<RunHandle, 'cancel'>, ending: Promise<Value>): Promise<Value> {
    const asking = setInterval(() => {
      if (!this.isOvertaken()) return;
      clearInterval(asking);
      note('Cancelling, since a file has changed.');
      handle.cancel().catch(() => undefined);
    }, ASK_EVERY_MS);
    return ending.finally(() => {
      clearInterval(asking);
      this.catchUpOnSources();
    });
  }

  /** Sets a completed run against the last one that an earlier round completed. */
  async printFlips({ id, input }: RunRequest, { json }: { json?: boolean }): Promise<void> {
    const name = `last run of ${keyOf(input)} with ${JSON.stringify('params' in input ? input.params : {})}`;
    const earlierId = recall(name);
    keepForLaterRounds(name, id);
    const { store } = this;
    const earlier = typeof earlierId === 'string' ? await store.runs.find(earlierId) : undefined;
    if (earlier === undefined) return;
    const text = await flipsText(
      await openToCompare(store, earlier),
      await openToCompare(store, await store.runs.get(id)),
    );
    if (json) note(text);
    else await print(`\n${text}`);
  }
}
