import type { Line } from '../analysis/leaderboard';
import { shellWord } from '../common/text';
import { nextStep } from '../runs/next-step';
import type { RunReader } from '../runs/reader';
import { verdictOf, verdictOfComparison } from '../runs/verdict';
import { type Exports, wantsExports } from '../runtime/exports';
import type { VariantEnding } from '../runtime/matrix';
import type { Session } from '../runtime/session';
import { conclude, type OutputOptions, printAsJson } from './conclude';
import { EXIT, raiseExitCode } from './exit-codes';
import { leaderboardText } from './text/leaderboard';
import { formatCount, oneLine, paint, plain, print } from './terminal';

const MAX_CAUSES = 3;
const SIGNS = { good: ['green', '✓'], bad: ['red', '✗'], open: ['yellow', '…'] } as const;

/** Concludes each variant as any run, but prints one table in place of their summaries. */
export async function concludeVariants(
  session: Session,
  exports: Exports,
  { id, key }: { id: string; key: string },
  endings: VariantEnding[],
  options: OutputOptions,
): Promise<RunReader[]> {
  const runs: RunReader[] = [];
  for (const { summary, refusal } of endings) {
    if (refusal === undefined) {
      runs.push((await conclude(session, exports, summary, options, () => Promise.resolve())).run);
      continue;
    }
    raiseExitCode(EXIT.refused);
    const judged = exports.addRefused(summary);
    if (options.json) await printAsJson(judged, undefined, await session.store());
  }
  if (options.json && !wantsExports(options)) return runs;

  const { board, indexPath } = await exports.rankVariants(key);
  if (options.json) return runs;
  const isWorkLeft = board.lines.some(({ run }) => nextStep(run) !== undefined);
  const ending = [
    ...board.lines.map(verdictLine),
    ...(isWorkLeft ? [`To redo errors and pending rows, run this command again with --id ${shellWord(id)}`] : []),
    ...(indexPath === undefined ? [] : [plain(`Report  ${indexPath}`)]),
  ];
  await print(`\n${leaderboardText(board)}\n\n${ending.join('\n')}`);
  return runs;
}

function verdictLine({ run: { summary } }: Line): string {
  const { tone, title, reasons } = verdictOf(summary);
  const { comparison, runId, errors, status } = summary;
  const [colour, sign] = SIGNS[tone];
  const againstBaseline = comparison?.passed
    ? `. Against its baseline: ${verdictOfComparison(comparison).title.toLowerCase()}`
    : '';
  const line = `${paint(colour, sign)} ${oneLine(runId, 200)}  ${title}${againstBaseline}`;
  // A failure names its causes itself.
  const causes = errors
    .slice(0, status === 'failed' ? 0 : MAX_CAUSES)
    .map(({ count, cause, scorer }) => `${formatCount(count)} × ${cause} in ${scorer ?? 'the task'}`);
  return [line, ...[...reasons, ...causes].map((reason) => paint('dim', `    ${oneLine(reason, 1000)}`))].join('\n');
}
