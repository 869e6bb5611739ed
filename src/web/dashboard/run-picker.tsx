import type { RunRecord } from '../../runs/run';
import { MAX_VARIANTS } from '../../runs/variants';
import { hashJson } from '../../text/json';
import { oneLine } from '../../text/text';
import { factsOf } from './compare-form';

const USUAL_PICKS = 12;

export const RUN_PICKER_STYLES = `
.run-picker fieldset { display: block; min-width: 0; max-height: 300px; overflow: auto; padding: 6px 0; }
.run-picker label { display: flex; gap: 10px; align-items: baseline; padding: 4px 14px; overflow-wrap: anywhere; cursor: pointer; }
.run-picker .small { display: block; }
.run-picker label:hover { background: var(--well); }
.run-picker button { margin: 6px 14px 12px; }
`;

/** The latest completed run with each set of params. */
function likelyPicks(runs: RunRecord[]): RunRecord[] {
  const latest = new Map<string, RunRecord>();
  for (const run of runs) {
    const params = hashJson(run.spec.config.params);
    if (run.status === 'completed' && !latest.has(params)) latest.set(params, run);
  }
  return [...latest.values()].slice(0, USUAL_PICKS);
}

/** @param runs Newest first. */
export function RunPicker({ runs, picked = likelyPicks(runs) }: { runs: RunRecord[]; picked?: RunRecord[] }) {
  const ids = new Set(picked.map(({ id }) => id));
  const offered = new Map([...runs.slice(0, MAX_VARIANTS), ...picked].map((run) => [run.id, run]));
  return (
    <details class="group run-picker" id="run-picker">
      <summary>Pick several runs to set side by side</summary>
      <form class="card" action="/compare/runs">
        <fieldset>
          <legend class="unseen">Runs</legend>
          {[...offered.values()].map((run) => (
            // The ids keep each box with its run when a live page gains a new one.
            <label id={`pick-${run.id}`}>
              <input type="checkbox" id={`box-${run.id}`} name="run" value={run.id} checked={ids.has(run.id)} />
              <span>
                {oneLine(run.id, 200)} <span class="muted small">{factsOf(run, runs).join(' · ')}</span>
              </span>
            </label>
          ))}
        </fieldset>
        <button>Show them together</button>
      </form>
    </details>
  );
}
