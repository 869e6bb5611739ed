import { shellWord } from '../common/text';
import { nextStep } from '../runs/next-step';
import type { RunReader } from '../runs/reader';
import { type Exports, wantsExports } from '../runtime/exports';
import type { VariantEnding } from '../runtime/matrix';
import type { Session } from '../runtime/session';
import { conclude, type OutputOptions, printAsJson } from './conclude';
import { EXIT, raiseExitCode } from './exit-codes';
import { leaderboardText } from './text/leaderboard';
import { verdictLine } from './text/verdict';
import { plain, print } from './terminal';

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
    ...board.lines.map(({ run }) => verdictLine(run)),
    ...(isWorkLeft ? [`To redo errors and pending rows, run this command again with --id ${shellWord(id)}`] : []),
    ...(indexPath === undefined ? [] : [plain(`Report  ${indexPath}`)]),
  ];
  await print(`\n${leaderboardText(board)}\n\n${ending.join('\n')}`);
  return runs;
}
