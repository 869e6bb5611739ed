import { resolve } from 'node:path';
import { defineEvaluation, exactMatch, fromFile, llm, openaiCompatible } from 'temporal-evals';

export default defineEvaluation({
  key: 'bench',
  dataset: fromFile(resolve('rows.jsonl')),
  task: llm({ model: openaiCompatible({ baseUrl: process.env.MODEL_URL ?? '', model: process.env.MODEL ?? '0' }) }),
  scorers: [exactMatch()],
  ...(process.env.AUTO ? {} : { concurrency: 32 }),
});
