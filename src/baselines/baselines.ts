import type { ChangedRow } from '../analysis/changed-rows';
import { checkBaseline } from '../analysis/comparable';
import { checkCompareOptions, type CompareOptions, compareWithBaseline } from '../analysis/compare-runs';
import { isBundle } from '../bundle/load-bundle';
import type { RunName } from '../client/open-run';
import type { RunRequest } from '../client/run-input';
import type { Session } from '../client/session';
import type { Definition } from '../definitions/definition';
import { scorerFingerprints } from '../definitions/fingerprints';
import { compareOptionsOf, isPinned, openBaseline } from '../engine/baseline/baseline';
import { invalidInput } from '../errors/errors';
import { notJudgedAgainst } from '../runs/config';
import { checkComparable, type ComparableRun, readerOf, type RunReader } from '../runs/reader';
import type { RunRecord } from '../runs/run';
import { type BaselineOutcome, gateOnBaseline } from '../runs/verdict';
import type { RunSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { shellWord } from '../text/text';
import { droppedEvaluations, openBaselines, warnOfNoBaseline } from './open-baselines';

export interface BaselineOptions extends CompareOptions {
  /**
   * Compares the run with this one, in place of the gates that you did not set: a run's id, `@latest`,
   * `@latest:label=value`, a bundle's folder, a loaded bundle or a result of `evaluate`.
   */
  baseline?: string | ComparableRun | undefined;
  /** @internal For `run`: whether it takes every evaluation of its files, or those that `--key` chose. */
  evaluations?: 'all' | 'chosen';
}

/** A run with its verdict, and the rows in which it differs from its baseline. */
export interface JudgedRun {
  run: RunReader;
  changes: ChangedRow[];
}

/** The baselines of a command's runs. */
export class Baselines {
  private constructor(
    private readonly byRunId: Map<string, { key: string; base: RunReader }>,
    private readonly settings: Required<CompareOptions>,
    /** The baseline's evaluations that the command should run and does not. */
    readonly dropped: RunSummary[] = [],
    /** As it was given with no baseline, for stopping early. */
    private readonly ownAlpha?: number,
  ) {}

  static async open(
    session: Session,
    { baseline, alpha, minPaired, evaluations }: BaselineOptions,
    runs: RunName[],
  ): Promise<Baselines> {
    const settings = checkCompareOptions({ alpha, minPaired });
    if (baseline === undefined) {
      const isUsed = ({ variant, input }: RunName): boolean =>
        variant !== undefined || (minPaired === undefined && mayStopEarly(input));
      if ((alpha ?? minPaired) !== undefined && !runs.some(isUsed))
        throw invalidInput('--alpha and --min-paired need --baseline or --matrix.');
      return new Baselines(new Map(), settings, [], alpha);
    }

    const found =
      typeof baseline === 'string'
        ? await openBaselines(session, baseline, runs, { minPaired, areChosen: evaluations === 'chosen' })
        : new Map(runs.map((run) => [run, readerOfGiven(baseline)]));
    for (const run of runs) {
      const base = found.get(run);
      if (base === undefined) warnOfNoBaseline(run);
      else if (base.name === run.id) throw invalidInput(`Run "${run.id}" cannot be its own baseline.`);
      else checkBaseline(base, undefined, settings.minPaired);
    }
    const dropped =
      evaluations === 'all' && typeof baseline === 'string' ? await droppedEvaluations(session, baseline, runs) : [];
    return new Baselines(new Map([...found].map(([{ id, key }, base]) => [id, { key, base }])), settings, dropped);
  }

  /** Refuses at once a baseline whose scorers are not this definition's, and gives the definition those that are open. */
  guard(definition: Definition): Definition {
    const own = [...this.byRunId.values()].filter(({ key }) => key === definition.key);
    if (own.length === 0 || definition.kind === 'monitor') return definition;
    const scoring = { scorers: definition.scorers, provenance: { fingerprints: scorerFingerprints(definition) } };
    for (const { base } of own) checkBaseline(base, scoring, this.settings.minPaired);
    return { ...definition, openedBaselines: new Map(own.map(({ base }) => [base.name, base])) };
  }

  /** The request with its baseline, for the workflow to compare. Only a worker in this process can read a folder here. */
  addTo<Request extends RunRequest>(request: Request, isLocal: boolean): Request {
    const base = this.byRunId.get(request.id)?.base;
    const { input } = request;
    if (base === undefined)
      return this.ownAlpha !== undefined && mayStopEarly(input)
        ? { ...request, input: { ...input, alpha: this.ownAlpha } }
        : request;
    if (isBundle(base) && !isLocal) {
      // The workers would stop by gates that the baseline replaces.
      if ('stopEarly' in input && input.stopEarly === true)
        throw invalidInput('To stop early on deployed workers, --baseline must be a run in their store, not a folder.');
      return mayStopEarly(input) ? { ...request, input: { ...input, stopEarly: false } } : request;
    }
    return { ...request, input: { ...input, baseline: base.name, ...this.settings } };
  }

  /** Judges a run by the baseline that the command was given, if it has one. */
  async judge(run: RunReader): Promise<JudgedRun & { outcome?: BaselineOutcome }> {
    return judgeBy(this.byRunId.get(run.summary.runId)?.base, run, this.settings);
  }

  /**
   * Takes a run that has just ended. Its workflow has stored the verdict, and history holds no text and few ids, so
   * those are read here. Only a baseline that the workflow did not have leaves a verdict to store.
   */
  async conclude(run: RunReader, record: RunRecord, store: Store): Promise<JudgedRun> {
    const { alpha, minPaired, pinned } = record.spec.baseline ?? {};
    const given = this.byRunId.get(record.id)?.base;
    const hasSameSettings = alpha === this.settings.alpha && minPaired === this.settings.minPaired;
    if (given === undefined || (isPinned(given, pinned) && hasSameSettings)) {
      if (run.summary.comparison === undefined) return { run, changes: [] };
      // A deployed worker's folder may be out of reach here.
      const base = given ?? (await openBaseline(store, record).catch(() => undefined));
      const { outcome, ...judged } = await judgeBy(base, run, compareOptionsOf(record.spec));
      return judged;
    }
    const { outcome, ...judged } = refuseUnjudged(given, run) ?? (await this.judge(run));
    if (outcome !== undefined) await store.runs.setBaseline(record, outcome);
    return judged;
  }
}

/** A run is no pass if its workers could not read the baseline that its pairwise judge was to be shown. */
function refuseUnjudged(base: RunReader, run: RunReader): (JudgedRun & { outcome: BaselineOutcome }) | undefined {
  const [judge] = notJudgedAgainst(run.config, base.outputsId);
  if (judge === undefined || run.summary.status !== 'completed') return undefined;
  const outcome = {
    notComparable:
      `The workers do not have ${base.name}, so the pairwise judge "${judge}" has not seen its outputs. Judge the run here: ` +
      `temporal-evals rescore ${shellWord(run.name)} --baseline ${shellWord(base.name)} --file FILE`,
  };
  return { run: { ...run, summary: gateOnBaseline(run.summary, run.config, outcome) }, changes: [], outcome };
}

/** Where the input does not say, the definition does, which only the worker may know. */
const mayStopEarly = (input: RunName['input']): boolean =>
  input !== undefined && 'evaluation' in input && (input.stopEarly ?? (!input.retry && input.rescore === undefined));

/** A loaded bundle stays one, so that a retry finds its folder. */
function readerOfGiven(baseline: ComparableRun): RunReader {
  const given = checkComparable(baseline, 'baseline');
  return { ...given, ...readerOf(given) };
}

async function judgeBy(
  base: RunReader | undefined,
  run: RunReader,
  settings: CompareOptions,
): Promise<JudgedRun & { outcome?: BaselineOutcome }> {
  // A run that broke off is no pass whatever its baseline.
  if (base === undefined || run.summary.status !== 'completed') return { run, changes: [] };
  const { outcome, readChanges } = await compareWithBaseline(base, run, settings);
  const summary = gateOnBaseline(run.summary, run.config, outcome);
  return { run: { ...run, summary }, changes: await readChanges(), outcome };
}
