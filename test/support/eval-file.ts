/** A definition file whose task asks the model server at `MODEL_URL`. `extra` adds options. */
export const evalFile = ({ key = 'qa', rows = 4, extra = '' } = {}) => `
import { defineEvaluation, exactMatch, llm, openaiCompatible, scorer } from 'temporal-evals';

export default defineEvaluation({
  key: '${key}',
  dataset: Array.from({ length: ${rows} }, (_, index) => ({ id: 'r' + index, input: 'q' + index, expectedOutput: 'a' + index })),
  task: llm({ model: openaiCompatible({ baseUrl: process.env.MODEL_URL, model: process.env.MODEL ?? 'm', apiKey: process.env.MODEL_KEY }) }),
  scorers: [exactMatch()],
  retry: { initialInterval: 5 },
  ${extra}
});
`;
