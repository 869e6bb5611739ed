import type { Child } from 'hono/jsx';
import { oneLine } from '../../../text/text';
import { RANGES, type View, viewLink } from './view';

interface ControlProps {
  monitor: string;
  view: View;
}

const Choice = ({ href, isChosen, children }: { href: string; isChosen: boolean; children: Child }) => (
  <a class="chip" href={href} aria-current={isChosen ? 'true' : undefined}>
    {children}
  </a>
);

export function RangeChoice({ monitor, view }: ControlProps) {
  const { only, label } = view.query;
  const field = (name: 'from' | 'to', title: string) => {
    const time = view.range === undefined ? view[name] : undefined;
    const value = time === undefined ? undefined : new Date(time).toISOString().slice(0, 19);
    return (
      <label>
        {title} <input type="datetime-local" step="1" name={name} value={value} />
      </label>
    );
  };
  return (
    <nav class="controls choices" aria-label="Time range">
      {[...RANGES.keys()].map((range) => (
        <Choice href={viewLink(monitor, { range, only, label })} isChosen={range === view.range}>
          {range === 'all' ? 'All' : range}
        </Choice>
      ))}
      <details id="other-times" open={view.range === undefined}>
        <summary>Other times</summary>
        <form class="controls" action={viewLink(monitor, {})}>
          {field('from', 'From (UTC)')}
          {field('to', 'To (UTC)')}
          {only && <input type="hidden" name="only" value={only} />}
          {label && <input type="hidden" name="label" value={label} />}
          <button>Show</button>
        </form>
      </details>
    </nav>
  );
}

export const FailureChoice = ({ monitor, view: { query, onlyFailures } }: ControlProps) => (
  <nav class="controls choices" aria-label="What to list">
    <Choice
      href={`${viewLink(monitor, { ...query, only: undefined, label: undefined })}#traces`}
      isChosen={!onlyFailures && !query.label}
    >
      Everything
    </Choice>
    <Choice
      href={`${viewLink(monitor, { ...query, only: 'failures', label: undefined })}#traces`}
      isChosen={onlyFailures && !query.label}
    >
      Failures and errors
    </Choice>
    {query.label && (
      <Choice href={`${viewLink(monitor, query)}#traces`} isChosen>
        Labelled {oneLine(query.label)}
      </Choice>
    )}
  </nav>
);
