import type { ChangedRow } from '../../analysis/changed-rows';
import { FailureKinds } from '../../runs/failure-kinds';
import type { RunReader } from '../../runs/reader';
import { partText } from '../../runs/row-choice';
import type { RowHead } from '../../runs/row-head';
import { type Verdict, verdictOf } from '../../runs/verdict';
import type { BatchWait, RunSummary } from '../../steps/summary';
import { formatCount, plural } from '../../text/text';
import { callsText, costPartsText, costText } from '../cost-wording';
import { countsText } from '../wording';
import { type ComparisonView, comparisonView } from './comparison';
import { ErrorGroups, type ErrorsView } from './errors';
import { type KindsView, kindsView } from './kinds';
import { pairwiseTable, passChanceTable, type ScorerView, scorerView } from './scorers';
import { quoted, type TextTable, type Words } from './words';

/** A named line about the run as a whole. */
export interface RunFact {
  name: string;
  text: Words;
}

/**
 * All that is said of a run as a whole. The terminal, Markdown, JUnit and the pages lay it out, and count nothing
 * themselves. A new fact or table is added here, and each of them then shows it.
 */
export interface RunView {
  run: RunReader;
  verdict: Verdict;
  /** What its counts are of. */
  unit: 'row' | 'trial';
  facts: RunFact[];
  /** As in `$0.42`, if it made any call. */
  cost?: string;
  scorers: ScorerView[];
  /** Further figures of the scorers. The first column of each names its lines. */
  tables: (TextTable & { title: string })[];
  kinds?: KindsView;
  errors: ErrorsView;
  comparison?: ComparisonView;
}

export interface RunViewOptions {
  /** The rows that differ from the baseline. */
  changes?: ChangedRow[];
  /** Gets the head of every row, which spares it reading them again. */
  onHead?: (head: RowHead) => void;
}

export async function runView(run: RunReader, { changes, onHead }: RunViewOptions = {}): Promise<RunView> {
  const { summary, config } = run;
  const errors = new ErrorGroups(run);
  const kinds = new FailureKinds();
  const needsHeads =
    onHead !== undefined ||
    summary.errors.length > 0 ||
    (summary.rows.failed > 0 && (await run.mayHaveLabels?.()) !== false);
  for await (const head of needsHeads ? run.heads() : []) {
    kinds.add(head.scores);
    errors.add(head);
    onHead?.(head);
  }
  const chances = passChanceTable(summary);
  return {
    run,
    verdict: verdictOf(summary),
    unit: summary.trials === undefined ? 'row' : 'trial',
    facts: factsOf(run),
    cost: costText(summary),
    scorers: summary.scorers.map((scorer) =>
      scorerView(
        scorer,
        summary,
        config.scorers.find(({ name }) => name === scorer.name),
      ),
    ),
    tables: [pairwiseTable(summary.scorers), chances && { title: 'Over several trials', ...chances }].filter(
      (table) => table !== undefined,
    ),
    kinds: kindsView(kinds, summary.trials === undefined ? 'Rows' : 'Trials'),
    errors: await errors.view(),
    // The run's own tables have its pairwise judges.
    comparison: summary.comparison && { ...comparisonView(summary.comparison, changes), pairwise: undefined },
  };
}

function factsOf(run: RunReader): RunFact[] {
  const {
    summary,
    config: { leftOut },
    provenance: { edited } = {},
  } = run;
  const { rows, usage, window, remote, stoppedEarly, notStoppedEarly } = summary;
  const [part, cost] = [partText(run), costText(summary)];
  const labels = Object.entries(summary.labels).map(([name, value]) => `${name}=${value}`);
  const facts: Record<string, Words | false | undefined> = {
    Chosen: part !== undefined && quoted(part, 200),
    Rows: `${formatCount(rows.total)}${rows.total > 0 ? `: ${countsText(rows)}` : ''}`,
    Waiting: summary.waiting && waitingText(summary.waiting),
    Trials: trialsText(summary),
    Stopped: stoppedEarly && (({ quote }) => `early, since ${quote(stoppedEarly.reason, 1000)}`),
    'Not stopped': notStoppedEarly && (({ quote }) => `early, since ${quote(notStoppedEarly, 1000)}`),
    Window: window && windowText(window),
    // With none recorded, the number is unknown rather than 0.
    Tokens:
      usage.inputTokens + usage.outputTokens > 0 &&
      `${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out`,
    Calls: callsText(summary),
    Cost:
      cost !== undefined &&
      (({ quote }) => [cost, costPartsText(summary, (name) => quote(name, 40))].filter(Boolean).join(': ')),
    Labels: labels.length > 0 && (({ quote }) => labels.map((label) => quote(label)).join(', ')),
    Omitted:
      leftOut &&
      (({ quote }) => `${quote(leftOut.join(', '), 200)}: pairwise judging is left out of a run with no baseline`),
    Remote: remote && remoteText(remote),
    Edited: edited && (({ quote }) => `${quote(edited.join(', '), 200)}, so its rows come from more than one version`),
  };
  return Object.entries(facts).flatMap(([name, text]) => (text ? { name, text } : []));
}

function waitingText({ reason, since, batches }: BatchWait): Words {
  const ids = batches.length > 0 ? `: ${batches.join(', ')}` : '';
  return ({ quote }) => `since ${since.slice(0, 16).replace('T', ' ')} UTC for ${quote(reason + ids, 400)}`;
}

/** As in `50 rows × 4 trials; 26 rows are flaky`. */
function trialsText({ rows, trials, flaky = 0 }: RunSummary): string | undefined {
  if (trials === undefined) return undefined;
  const howMany = flaky === 0 ? 'no row is' : `${plural(flaky, 'row')} ${flaky === 1 ? 'is' : 'are'}`;
  return `${plural(rows.total / trials, 'row')} × ${formatCount(trials)} trials; ${howMany} flaky`;
}

function windowText(window: NonNullable<RunSummary['window']>) {
  const { from, to, sessions, seen, filtered, sampled, late, alreadyScored } = window;
  const counts = [
    `${sessions ? plural(seen, 'session') : formatCount(seen)} seen`,
    `${formatCount(filtered)} filtered out`,
    `${formatCount(sampled)} sampled${late === undefined ? '' : ` (${formatCount(late)} late)`}`,
    `${formatCount(alreadyScored)} already scored`,
  ];
  return `${from} to ${to}: ${counts.join(', ')}`;
}

function remoteText({ url, counts: { passed, failed, error, pending } }: NonNullable<RunSummary['remote']>): Words {
  return ({ quote }) =>
    `${passed} passed, ${failed} failed, ${plural(error, 'error')}, ${pending} pending: ${quote(url, 2000)}`;
}
