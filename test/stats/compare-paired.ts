import { PairedSample } from '../../src/stats/paired';

/** Compares two lists of values for the same rows. */
export function comparePaired(base: number[], candidate: number[], kind?: 'score') {
  const sample = new PairedSample(kind);
  base.forEach((value, position) => sample.add(value, candidate[position]));
  return sample.compare();
}
