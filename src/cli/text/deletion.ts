import type { RunRecord } from '../../runs/run';
import type { Forgotten } from '../../store/deleting/forget';
import type { Pruned } from '../../store/deleting/prune';
import { listIds, oneLine, plural } from '../../text/text';

const MAX_IDS = 10;

const ids = (all: string[]): string => listIds(all, MAX_IDS, (id) => oneLine(id, 200));
const deleted = (dryRun: boolean): string => (dryRun ? 'Would delete' : 'Deleted');
const replies = (count: number): string => plural(count, 'cached reply').replace(/ys$/, 'ies');

export const runLine = ({ id, total }: RunRecord, dryRun: boolean): string =>
  `${deleted(dryRun)} run ${oneLine(id, 200)}, with ${plural(total, 'row')}.`;

export function prunedText(
  { runs, rows, cachedReplies, traceScores, baselines, inUse }: Pruned,
  dryRun: boolean,
): string {
  return [
    `${deleted(dryRun)} ${plural(runs, 'run')} with ${plural(rows, 'row')}, ${replies(cachedReplies)} ` +
      `and ${plural(traceScores, 'kept trace score')}.`,
    ...(baselines.length > 0 ? [`Spared, as baselines: ${ids(baselines)}`] : []),
    ...(inUse.length > 0 ? [`Spared, as running or in use: ${ids(inUse)}`] : []),
  ].join('\n');
}

export function forgottenText(forgotten: Forgotten, namespace: string, dryRun: boolean): string {
  const { traceIds, records, rows, runs, reasons, notes, cachedReplies, stepErrors } = forgotten;
  if (traceIds.length === 0) return `No trace matches in namespace "${namespace}" of this store.`;
  const parts: [count: number, text: string][] = [
    [records, `${plural(records, 'span')} or ${records === 1 ? 'log record' : 'log records'}`],
    [rows, `the text of ${plural(rows, 'row')} in ${plural(runs, 'run')}`],
    [reasons, `${plural(reasons, 'reason')} of kept scores`],
    [notes, `${plural(notes, 'note')} of annotations`],
    [cachedReplies, `${replies(cachedReplies)} of evaluations that had a copy`],
    [stepErrors, `the full text of ${plural(stepErrors, 'step error')}`],
  ];
  const found = parts.filter(([count]) => count > 0).map(([, text]) => `  ${text}`);
  return [
    `${dryRun ? 'Would forget' : 'Forgot'} ${plural(traceIds.length, 'trace')}: ${ids(traceIds)}`,
    ...(found.length > 0
      ? [dryRun ? 'Would erase:' : 'Erased:', ...found]
      : [
          `There is no such text in namespace "${namespace}" of this store. A forgotten trace is not read from now on.`,
        ]),
  ].join('\n');
}
