import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { invalidInput } from '../../errors/errors';
import { STATE_FOLDER } from '../../store/location';
import { print } from '../terminal';

const FIRST_EVALUATION = `import { contains, defineEvaluation, scorer } from 'temporal-evals';

const capitals = new Map([
  ['France', 'Paris'],
  ['Japan', 'Tokyo'],
  ['Kenya', 'Nairobi'],
]);

export default defineEvaluation({
  key: 'hello',
  // Or a file: fromFile('rows.csv', { input: 'question', expectedOutput: 'answer' })
  dataset: [
    { input: 'France', expectedOutput: 'Paris' },
    { input: 'Japan', expectedOutput: 'Tokyo' },
    { input: 'Kenya', expectedOutput: 'Nairobi' },
    { input: 'Peru', expectedOutput: 'Lima' },
  ],
  // Call your own code here, or a model:
  // llm({ model: openaiCompatible({ baseUrl, model, apiKey }), instructions: 'Name the capital.' })
  task: ({ input }) => \`The capital of \${input} is \${capitals.get(input) ?? 'unknown to me'}.\`,
  scorers: [contains({ minPassRate: 0.75 }), scorer('short', ({ output }) => output.length < 80)],
  // A later run pays only for the model calls that have changed. --no-cache makes them all again.
  cache: true,
});
`;

export async function init(file: string): Promise<void> {
  if (existsSync(file))
    throw invalidInput(`${file} exists already. Name another file, as in: temporal-evals init other.eval.ts`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, FIRST_EVALUATION);

  const ignored = existsSync('.gitignore') ? readFileSync('.gitignore', 'utf8') : '';
  if (!ignored.split('\n').some((line) => line.trim().replace(/^\/|\/$/g, '') === STATE_FOLDER)) {
    appendFileSync('.gitignore', `${ignored === '' || ignored.endsWith('\n') ? '' : '\n'}${STATE_FOLDER}/\n`);
  }
  await print(`Wrote ${file}, and git ignores ${STATE_FOLDER}/. Run it:\n\n  npx temporal-evals run ${file}`);
}
