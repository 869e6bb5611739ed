import type { ExportOptions, RankedVariants } from '../exports/exports';
import type { ConcludedRun, Job, Observer } from '../runner/driver';
import { nextStep } from '../runs/next-step';
import type { RunRecord } from '../runs/run';
import { verdictOf } from '../runs/verdict';
import type { RunSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { shellWord } from '../text/text';
import { EXIT, exitBy, raiseExitCode } from './exit-codes';
import { note, oneLine, paint, plain, print, printJson } from './terminal';
import { estimateText } from './text/cost';
import { leaderboardText } from './text/leaderboard';
import { locationText, summaryText } from './text/summary';
import { verdictLine } from './text/verdict';

export interface OutputOptions extends ExportOptions {
  json?: boolean;
}

/** Prints a job's runs as they are concluded, and sets the exit code by their verdicts. Variants share one table. */
export function printConclusions(
  store: Store,
  job: Job,
  { json }: OutputOptions,
): Pick<Observer, 'onConcluded' | 'onRanked'> {
  return {
    async onConcluded(concluded) {
      if (concluded.refusal === undefined) exitBy(verdictOf(concluded.run.summary));
      else raiseExitCode(EXIT.refused);
      if (json) await printAsJson(concluded, store);
      else if (job.variants === undefined) await printAsText(concluded, store);
    },
    onRanked: json ? undefined : (ranked) => printRanking(ranked, job.id),
  };
}

async function printAsJson({ run: { summary }, report }: ConcludedRun, store: Store): Promise<void> {
  const { failure, notComparable } = summary;
  if (failure !== undefined) note(`${failure.type}: ${plain(failure.message)}`);
  if (notComparable !== undefined) note(`error: ${plain(notComparable)}`);
  const estimate = await estimateText(summary, store);
  if (estimate !== undefined) note(estimate);
  await printJson({ ...summary, report });
}

async function printAsText(concluded: ConcludedRun, store: Store): Promise<void> {
  const { report } = concluded;
  await print(`\n${await summaryText(concluded, store)}${report ? `\n${locationText(report)}` : ''}`);
}

async function printRanking({ board, indexPath }: RankedVariants, id: string): Promise<void> {
  const isWorkLeft = board.lines.some(({ run }) => nextStep(run) !== undefined);
  const ending = [
    ...board.lines.map(({ run }) => verdictLine(run)),
    ...(isWorkLeft ? [`To redo errors and pending rows, run this command again with --id ${shellWord(id)}`] : []),
    ...(indexPath === undefined ? [] : [plain(`Report  ${indexPath}`)]),
  ];
  await print(`\n${leaderboardText(board)}\n\n${ending.join('\n')}`);
}

export function noteContinued(run: RunRecord): void {
  note(`Continuing run ${oneLine(run.id, 200)}: only its errors and pending rows are redone.`);
}

/** Fails the command for each of the baseline's evaluations that it has no run of. */
export async function concludeDropped(dropped: RunSummary[], { json }: { json?: boolean }): Promise<void> {
  for (const summary of dropped) {
    exitBy({ outcome: 'missed' });
    const line = `${paint('red', '✗')} ${oneLine(summary.failure?.message ?? '', 2000)}`;
    if (json) note(line);
    await (json ? printJson(summary) : print(`\n${line}`));
  }
}
