import { errorCauses, type MonitorWindow, resultOf } from '../../../analysis/window-result';
import { Badge, numberColumns, Table } from '../../../report/html/page';
import { formatShare, formatTime } from '../../../report/wording';
import { isLoaded } from '../../../runs/run';
import { scorersAtFault } from '../../../runs/verdict';
import type { RunSummary } from '../../../steps/summary';
import { formatCount, oneLine } from '../../../text/text';
import { links } from '../links';
import type { Site } from '../site';

/** Windows of one monitor, with each scorer's pass rate. */
export function WindowTable({ site, windows }: { site: Site; windows: MonitorWindow[] }) {
  const scorers = windows.flatMap(({ summary }) => summary.scorers).filter(({ kind }) => kind !== 'metric');
  const names = [...new Set(scorers.map(({ name }) => name))];
  const columns = ['Window ends (UTC)', 'Result', ...numberColumns('Seen', 'Passed', 'Errors', ...names), 'Links'];
  return (
    <div class="stacked">
      <Table label={`Windows of ${windows[0]?.record.key ?? ''}`} columns={columns}>
        {windows.map(({ record, summary }) => {
          const { tone, title } = resultOf(summary);
          const { rows } = summary;
          const cause = causeOf(summary);
          const workflowUrl = site.workflowUrl(record);
          return (
            <tr>
              <td>
                <a href={links.run(record.id)}>{formatTime(record.spec.window.to)}</a>
              </td>
              <td>
                <Badge tone={tone}>{title.toLowerCase()}</Badge>
                {cause && <div class="cause muted small">{oneLine(cause, 120)}</div>}
              </td>
              <td class="number" data-name="Seen">
                {isLoaded(record) ? formatCount(record.spec.window.seen) : '–'}
              </td>
              <td class="number" data-name="Passed">
                {rows.total === 0 ? '–' : `${formatCount(rows.passed)} of ${formatCount(rows.total)}`}
              </td>
              <td class="number" data-name="Errors">
                {rows.total === 0 ? '–' : formatCount(rows.error)}
              </td>
              {names.map((name) => (
                <PassRate name={name} summary={summary} />
              ))}
              <td>{workflowUrl && <a href={workflowUrl}>Workflow</a>}</td>
            </tr>
          );
        })}
      </Table>
    </div>
  );
}

/** A failure's first sentence has its cause, and the rest is advice. */
const causeOf = (summary: RunSummary): string | undefined =>
  errorCauses(summary)[0] ?? summary.failure?.message.split('. ')[0];

function PassRate({ name, summary }: { name: string; summary: RunSummary }) {
  const { passRate = null, minPassRate, scored } = summary.scorers.find((scorer) => scorer.name === name) ?? {};
  if (passRate === null || scored === 0 || summary.status === 'running')
    return (
      <td class="number" data-name={name}>
        –
      </td>
    );
  const isMiss = scorersAtFault(summary).includes(name);
  return (
    <td class={isMiss ? 'number bad toned' : 'number'} data-name={name}>
      {formatShare(passRate, minPassRate ?? 1)}
    </td>
  );
}
