import { shortenAmong } from '../../analysis/leaderboard/names';
import { settleIfAbandoned } from '../../client/abandoned-runs';
import { Session } from '../../client/session';
import { costText } from '../../report/cost-wording';
import { formatTime, pairsText } from '../../report/wording';
import { type GatedSummary, rowsPassedText, shortTitleOf } from '../../runs/verdict';
import type { RunStatus } from '../../steps/summary';
import { summarizeQuickly } from '../../store/stored-run';
import { figuresOf, formatFigure } from '../../text/figures';
import { note, oneLine, print, printJson, table } from '../terminal';

interface ListOptions {
  key?: string;
  status?: RunStatus;
  limit?: number;
  json?: boolean;
}

export function list({ key, status, json, limit = json ? Infinity : 50 }: ListOptions): Promise<void> {
  return Session.use(async (session) => {
    const store = await session.store();
    const listed: (GatedSummary & { startedAt: string })[] = [];
    let shown = 0;
    let hasMore = false;
    for await (const stored of store.runs.list({ key })) {
      const run = await settleIfAbandoned(store, stored, session.findClient);
      if (status !== undefined && run.status !== status) continue;
      hasMore = shown++ === limit;
      if (hasMore) break;
      const summary = await summarizeQuickly(store, run);
      const startedAt = new Date(run.createdAt).toISOString();
      if (json) await printJson({ ...summary, startedAt });
      else listed.push({ ...summary, startedAt });
    }
    const allParams = listed.map(({ params }) => pairsText(params));
    const lines = listed.map((summary) => cellsOf(summary, summary.startedAt, allParams));
    if (lines.length > 0)
      await print(table(['Run', 'Key', 'Started (UTC)', 'Status', 'Rows passed', 'Cost', 'Means', 'Params'], lines));
    else if (!json)
      note(
        `No ${key === undefined && status === undefined ? '' : 'such '}runs in namespace "${store.namespace}" of this store.`,
      );
    if (hasMore) note(`These are the newest ${limit}. For more, pass --limit.`);
  });
}

function cellsOf(summary: GatedSummary, startedAt: string, allParams: string[]): string[] {
  const { runId, key, status, scorers, params } = summary;
  return [
    oneLine(runId, 200),
    key,
    formatTime(startedAt),
    status === 'completed' ? `completed, ${shortTitleOf(summary).toLowerCase()}` : status,
    rowsPassedText(summary),
    costText(summary) ?? '–',
    oneLine(scorers.map((scorer) => `${scorer.name} ${formatFigure(scorer.mean, figuresOf(scorer))}`).join(', '), 60),
    oneLine(shortenAmong(pairsText(params), allParams, 80), 80),
  ];
}
