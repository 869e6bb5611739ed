import { z } from 'zod';
import { count, type RemoteSummary, type RunSummary } from '../../steps/summary';
import { isRecord } from '../../text/json';
import type { BackendContext } from '../backend';
import { pathOf, remoteRunOf, urlOf } from './remote-run';
import { receive } from './rest';
import type { Settings } from './settings';
import { isCriterion } from './snapshot';

type Counts = RemoteSummary['counts'];
type Local = Pick<RunSummary, 'rows' | 'scorers'>;

const STATUSES = ['total', 'passed', 'failed', 'error', 'pending'];

/** The counts may also stand at the top, or be named `total_rows` and so on. One that is missing is 0. */
function gatherCounts(body: unknown): unknown {
  if (!isRecord(body)) return body;
  const source = isRecord(body.statusCounts) ? body.statusCounts : body;
  const counts = STATUSES.map((name) => [name, source[name] ?? source[`${name}_rows`] ?? 0] as const);
  return { counts: Object.fromEntries(counts), criteria: body.criterionSummaries };
}

export const serviceSummary = z.preprocess(
  (body) => gatherCounts(body ?? {}),
  z.object({
    counts: z.object({ total: count, passed: count, failed: count, error: count, pending: count }),
    criteria: z.array(z.object({ criterionType: z.string(), passed: count.nullish() })).nullish(),
  }),
);
type ServiceSummary = z.output<typeof serviceSummary>;

export async function fetchSummary(settings: Settings, context: BackendContext, local: Local): Promise<RemoteSummary> {
  const run = await remoteRunOf(context);
  const request = { method: 'GET', path: [...pathOf(run), 'summary'], signal: context.signal } as const;
  return { url: urlOf(settings, run), ...judgeSummary(await receive(settings, request, serviceSummary), local) };
}

export function judgeSummary(summary: ServiceSummary, local: Local): Omit<RemoteSummary, 'url'> {
  const { counts } = summary;
  const counted = counts.passed + counts.failed + counts.error;
  const finished = counts.total > 0 && counts.pending === 0 && counted === counts.total;
  const reason = finished ? findMiss(summary, local) : whyPending(counts, counted, local.rows.total);
  return { counts, passed: reason === undefined, finished, ...(reason !== undefined && { reason }) };
}

const whyPending = ({ total, pending }: Counts, counted: number, rows: number): string =>
  `${Math.max(pending, Math.max(total, rows) - counted)} of ${Math.max(total, rows)} rows are still pending in LaunchDarkly, ` +
  'which counts events a while after it gets them. Allow for that with --wait-for-summary 3m or waitForSummary; ' +
  'rows that stay pending for longer usually mean lost events';

function findMiss({ counts, criteria }: ServiceSummary, { rows, scorers }: Local): string | undefined {
  if (counts.total !== rows.total) return `LaunchDarkly counts ${counts.total} rows, but the run has ${rows.total}`;
  const gates = scorers.filter(isCriterion);
  if (gates.length === 0 && counts.passed < counts.total) {
    return `LaunchDarkly counts ${counts.total - counts.passed} of ${counts.total} rows as not passed`;
  }

  // Some projects count only whole rows. A row that should have passed there and did not then costs every scorer one.
  const partlySkipped = gates.reduce((sum, { skipped }) => sum + skipped - rows.skipped, 0);
  const shortfall = Math.max(0, rows.passed - partlySkipped - counts.passed);
  for (const { name, passRate, minPassRate, skipped } of gates) {
    // A skip travels as an error, and counts against a scorer there no more than here.
    const judged = counts.total - skipped;
    const own = criteria?.find(({ criterionType }) => criterionType === name);
    const passed = own ? (own.passed ?? 0) : Math.max(counts.passed, Math.round((passRate ?? 0) * judged) - shortfall);
    if (judged > 0 && passed / judged < (minPassRate ?? 1)) {
      return `${name}: LaunchDarkly counts ${passed} of ${judged} rows as passed, under minPassRate ${minPassRate ?? 1}`;
    }
  }
  return undefined;
}
