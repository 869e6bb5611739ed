import { contains, defineEvaluation } from 'temporal-evals';
import { z } from 'zod';

const names = ['Ada', 'Bo', 'Cy', 'Di', 'Ed', 'Flo', 'Gus', 'Hal'];

// The "prompt" is a template and the "model" fills it in, so that the example needs no key.
export default defineEvaluation({
  key: 'greeting',
  params: z.object({ prompt: z.string().default('Hello, NAME!') }),
  dataset: names.map((name) => ({ id: name, input: name, expectedOutput: name })),
  task: ({ input }, { params }) => params.prompt.replace('NAME', input),
  scorers: [contains()],
});
