import { hashJson } from '../../common/json';
import { pairsText } from '../../common/text';
import type { RunReader } from '../../runs/reader';

/** Names runs by the params in which they differ. Those that their params do not tell apart get their ids too. */
export function namesOf(runs: RunReader[]): string[] {
  const differs = (name: string): boolean => new Set(runs.map(({ config }) => hashJson([config.params[name]]))).size > 1;
  const names = runs.map(({ config }) =>
    pairsText(Object.fromEntries(Object.entries(config.params).filter(([name]) => differs(name)))),
  );
  return runs.map(({ summary: { runId } }, position) => {
    const name = names[position] ?? '';
    if (name === '') return runId;
    return names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (${runId})`;
  });
}
