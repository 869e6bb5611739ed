import { pairsText } from '../../common/text';
import type { RunReader } from '../../runs/reader';
import { differingParams } from '../../runs/variants';

/** Names runs by the params in which they differ. Those that their params do not tell apart get their ids too. */
export function namesOf(runs: RunReader[]): string[] {
  const names = differingParams(runs.map(({ config }) => config.params)).map(pairsText);
  return runs.map(({ summary: { runId } }, position) => {
    const name = names[position] ?? '';
    if (name === '') return runId;
    return names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} (${runId})`;
  });
}
