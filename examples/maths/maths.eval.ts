// Scores recorded solutions to maths word problems, so it needs no model and no key.
import { resolve } from 'node:path';
import { defineEvaluation, fromFile, metric, numericMatch } from 'temporal-evals';
import { z } from 'zod';

// npm runs scripts in the package's folder, and keeps the one that you were in as INIT_CWD.
const workingFolder = process.env.INIT_CWD ?? process.cwd();

export default defineEvaluation({
  key: 'maths',
  params: z.object({ file: z.string().optional() }),
  dataset: ({ file }) =>
    fromFile(file === undefined ? 'problems.jsonl' : resolve(workingFolder, file), {
      id: 'id',
      input: 'question',
      expectedOutput: 'answer',
    }),
  task: ({ metadata }) => metadata.solution,
  scorers: [
    numericMatch({ minPassRate: 0.3 }),
    metric('lines', ({ output }) => output.split('\n').length, { direction: 'lower' }),
  ],
  concurrency: 32,
});
