import { formatCount, oneLine } from '../../common/text';
import { Badge, Table } from '../../report/html/page';
import { type GatedSummary, verdictOf } from '../../runs/verdict';
import { formatShare, formatShort, formatTime } from '../../report/wording';
import type { RunRecord } from '../../runs/run';
import { links } from './links';

const MAX_SCORERS = 4;

export interface ListedRun {
  record: RunRecord;
  summary: GatedSummary;
  /** Its page in the Temporal UI. */
  workflowUrl?: string;
}

/** Runs of one key, newest first. A run past `shown` only serves as the baseline of the one before it. */
export function RunTable({ runs, shown = runs.length }: { runs: ListedRun[]; shown?: number }) {
  const listed = runs.slice(0, shown);
  const names = [...new Set(listed.flatMap(({ summary }) => summary.scorers.map(({ name }) => name)))].slice(
    0,
    MAX_SCORERS,
  );
  const isMonitor = runs[0]?.record.spec.kind === 'monitor';
  const opening = isMonitor ? ['Window ends (UTC)', 'Result', '#Seen', '#Persisted'] : ['Run', 'Result'];
  return (
    <Table
      label={`Runs of ${runs[0]?.record.key ?? ''}`}
      columns={[...opening, '#Passed', ...names.map((name) => `#${name}`), 'Links']}
    >
      {listed.map(({ record, summary, workflowUrl }, position) => {
        const { tone, title } = verdictOf(summary);
        const { rows, window, labels } = summary;
        const previous = runs.slice(position + 1).find((other) => other.record.status === 'completed');
        const labelled = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
        return (
          <tr>
            <td>
              <a href={links.run(record.id)}>{window ? formatTime(window.to) : oneLine(record.id, 60)}</a>
              {!window && (
                <div class="muted small">
                  {oneLine([`${formatTime(record.createdAt)} UTC`, ...labelled].join(' · '), 70)}
                </div>
              )}
            </td>
            <td>
              <Badge tone={tone}>{title.toLowerCase()}</Badge>
            </td>
            {isMonitor && <td class="number">{formatCount(window?.seen ?? 0)}</td>}
            {isMonitor && <td class="number">{rows.total === 0 ? '–' : formatShare(rows.persisted / rows.total)}</td>}
            <td class="number">{`${formatCount(rows.passed)} of ${formatCount(rows.total)}`}</td>
            {names.map((name) => (
              <td class="number">{formatShort(summary.scorers.find((scorer) => scorer.name === name)?.mean)}</td>
            ))}
            <td>
              {workflowUrl && <a href={workflowUrl}>Workflow</a>}
              {!isMonitor && previous && (
                <>
                  {workflowUrl && ' · '}
                  <a href={links.compare(previous.record.id, record.id)} title={`Compare with ${previous.record.id}`}>
                    Compare
                  </a>
                </>
              )}
            </td>
          </tr>
        );
      })}
    </Table>
  );
}
