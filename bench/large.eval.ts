import { resolve } from 'node:path';
import { defineEvaluation, exactMatch, fromFile, scorer } from 'temporal-evals';

// Two runs with different seeds differ in 4% of their matches and in every grade, so a comparison has work to do.
const seed = Number(process.env.SEED);

export default defineEvaluation({
  key: 'large',
  dataset: fromFile(resolve('rows.jsonl')),
  task: ({ input, index }): string => (index % 50 === seed ? 'wrong' : String(input).replace('q', 'a')),
  scorers: [
    exactMatch({ minPassRate: 0 }),
    scorer('grade', ({ index }) => Math.sin(index * seed) ** 2 / 2 + seed / 100, { threshold: 0 }),
  ],
  concurrency: 32,
});
