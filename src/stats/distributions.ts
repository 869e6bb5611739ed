import { createRequire } from 'node:module';

interface JStat {
  studentt: { inv(probability: number, degreesOfFreedom: number): number };
}

let loaded: JStat | undefined;
const jStat = (): JStat => (loaded ??= createRequire(__filename)('jstat') as JStat);

export const tQuantile = (probability: number, degreesOfFreedom: number): number =>
  jStat().studentt.inv(probability, degreesOfFreedom);
