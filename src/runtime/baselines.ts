import type { ChangedRow } from '../analysis/changed-rows';
import { checkBaseline } from '../analysis/comparable';
import { checkCompareOptions, type CompareOptions, compareRuns } from '../analysis/compare-runs';
import { pairRows } from '../analysis/pairing';
import { invalidInput, isFailure } from '../common/errors';
import type { Definition } from '../definitions/definition';
import type { Evaluation } from '../definitions/evaluation';
import { scorerFingerprints } from '../definitions/fingerprints';
import { checkComparable, type ComparableRun, readerOf, type RunReader } from '../runs/reader';
import { byRow } from '../runs/trials';
import { type BaselineOutcome, gateOnBaseline } from '../runs/verdict';
import type { RunSummary } from '../steps/summary';
import { droppedEvaluations, openBaselines, warnOfNoBaseline } from './open-baselines';
import type { RunName } from './open-run';
import type { Session } from './session';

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
  ) {}

  static async open(
    session: Session,
    { baseline, alpha, minPaired, evaluations }: BaselineOptions,
    runs: RunName[],
  ): Promise<Baselines> {
    const settings = checkCompareOptions({ alpha, minPaired });
    if (baseline === undefined) {
      if ((alpha ?? minPaired) !== undefined && runs.every(({ variant }) => variant === undefined))
        throw invalidInput('--alpha and --min-paired need --baseline or --matrix.');
      return new Baselines(new Map(), settings);
    }

    const found =
      typeof baseline === 'string'
        ? await openBaselines(session, baseline, runs, { minPaired, areChosen: evaluations === 'chosen' })
        : new Map(runs.map((run) => [run, readerOf(checkComparable(baseline, 'baseline'))]));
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

  /** Refuses a baseline that this definition does not fit: by its scorers at once, and by its rows when they are loaded. */
  guard(definition: Definition): Definition {
    const own = [...this.byRunId.values()].filter(({ key }) => key === definition.key);
    if (own.length === 0 || definition.kind === 'monitor') return definition;
    const { minPaired } = this.settings;
    const scoring = { scorers: definition.scorers, provenance: { fingerprints: scorerFingerprints(definition) } };
    for (const { base } of own) checkBaseline(base, scoring, minPaired);
    const checkRowIds: Evaluation['checkRowIds'] = async (rows, runId) => {
      const base = this.byRunId.get(runId)?.base;
      if (base !== undefined) await pairRows(byRow(base.heads()), byRow(rows), minPaired);
    };
    return { ...definition, checkRowIds };
  }

  /** Gives the run with the verdict that its baseline leads to, and the outcome, if it was compared. */
  async judge(run: RunReader): Promise<JudgedRun & { outcome?: BaselineOutcome }> {
    const base = this.byRunId.get(run.summary.runId)?.base;
    // A run that broke off is no pass whatever its baseline.
    if (base === undefined || run.summary.status !== 'completed') return { run, changes: [] };

    const { changes, ...outcome } = await this.compare(base, run);
    return { run: { ...run, summary: gateOnBaseline(run.summary, run.config, outcome) }, changes, outcome };
  }

  private async compare(base: RunReader, run: RunReader): Promise<BaselineOutcome & Pick<JudgedRun, 'changes'>> {
    try {
      const { comparison, readChanges } = await compareRuns(base, run, this.settings);
      return { comparison, changes: await readChanges() };
    } catch (error) {
      if (!isFailure(error, 'NotComparable')) throw error;
      return { notComparable: error.message, changes: [] };
    }
  }
}
