import { defineStep } from 'temporal-evals/steps';
import { z } from 'zod';

export const requestApproval = defineStep({
  id: 'requestApproval',
  description: 'Asks the team to approve a rollout.',
  input: z.object({ runId: z.string(), better: z.int(), worse: z.int() }),
  output: z.object({ ticket: z.string() }),
});
