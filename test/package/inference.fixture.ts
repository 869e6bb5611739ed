// Compiled against the built package by types.test.ts, and never run.
import { z } from 'zod';
import {
  contains,
  defineEvaluation,
  defineMonitor,
  evaluate,
  exactMatch,
  fromFile,
  judge,
  latency,
  llm,
  metric,
  type Model,
  scorer,
  workflowTask,
} from 'temporal-evals';
import { defineStep } from 'temporal-evals/steps';
import { steps } from 'temporal-evals/workflows';

/** Takes a value of exactly this type, and not `any`. */
declare function is<Expected>(): <Actual extends Expected>(
  value: Actual,
  ...exact: 0 extends 1 & Actual ? [never] : [Expected] extends [Actual] ? [] : [never]
) => true;
declare const model: Model;

const key = 'key';
const params = z.object({ tone: z.string() });
const outputFormat = z.object({ answer: z.number() });
const rows = [{ input: { question: 'Why?' }, expectedOutput: 3 }];

defineEvaluation({
  key,
  dataset: fromFile('support.csv'),
  task: llm({ model, instructions: 'Help.' }),
  scorers: [
    scorer('short', ({ output, input }) => is<string>()(output) && is<string>()(input)),
    exactMatch({ minPassRate: 0.6 }),
    judge('helpful', { model, rubric: 'It helps.', select: (output) => is<string>()(output) }),
    latency(),
  ],
});

defineEvaluation({
  key,
  params,
  dataset: rows,
  task: llm(({ tone }) => ({ model, instructions: tone, outputFormat })),
  scorers: [
    contains('3', { select: (output) => is<number>()(output.answer) }),
    scorer('a', ({ output, params }) => is<number>()(output.answer) && is<string>()(params.tone)),
    metric('b', ({ input, expectedOutput }) => Number(is<string>()(input.question) && is<number>()(expectedOutput))),
    // @ts-expect-error The output has no such field.
    scorer('c', ({ output }) => output.missing),
    // @ts-expect-error Text is no score.
    scorer('d', () => 'good'),
  ],
});

// A plain task's output reaches the scorers once its parameters or its result are annotated.
defineEvaluation({
  key,
  dataset: rows,
  task: async (row): Promise<{ text: string }> => ({ text: row.input.question }),
  scorers: [scorer('a', ({ output }) => is<string>()(output.text))],
});

// Without that, a scorer takes the output to be text, and the compiler checks that it is.
defineEvaluation({
  key,
  params,
  dataset: ({ tone }) => [{ input: { tone }, metadata: { topic: 'maths' } }],
  task: async (row, context) => row.input.tone + context.params.tone,
  scorers: [
    scorer('a', ({ output, input, metadata }) => is<string>()(output) && is<string>()(input.tone + metadata.topic)),
    exactMatch(),
  ],
});
defineEvaluation({
  key,
  dataset: rows,
  task: (row) => ({ text: row.input.question }),
  scorers: [exactMatch(), latency()],
});
defineEvaluation({
  key,
  dataset: rows,
  task: (row) => row.index,
  // @ts-expect-error The output is not text.
  scorers: [scorer('a', ({ output }) => output === '')],
});
// @ts-expect-error The row has no such field.
defineEvaluation({ key, dataset: rows, task: (row) => row.input.answer });
// @ts-expect-error The params have no such field.
defineEvaluation({ key, params, dataset: rows, task: (_row, context) => context.params.size });

// Tasks and scorers that are made elsewhere fit any dataset.
const short = scorer('short', ({ output }) => output.length < 400);
const task = llm({ model });
defineEvaluation({ key, params, dataset: rows, task, scorers: [short] });

// @ts-expect-error The scorer is for another output.
defineEvaluation({ key, task, scorers: [scorer<number>('positive', ({ output }) => output > 0)] });
// @ts-expect-error The task is for other params.
defineEvaluation({ key, params, task: llm(({ size }: { size: number }) => ({ model, parameters: { size } })) });

const typed = defineEvaluation({ key, params, dataset: rows, task });
void evaluate(typed, { params: { tone: 'dry' }, rows });
// @ts-expect-error The param is text.
void evaluate(typed, { params: { tone: 1 } });
void evaluate(typed, { matrix: { tone: ['dry', 'warm'] } }).then((results) => results.map(({ passed }) => passed));
// @ts-expect-error The param is text.
void evaluate(typed, { matrix: { tone: [1, 2] } });
// @ts-expect-error The rows have another shape.
void evaluate(typed, { rows: [{ input: 'Why?' }] });

defineMonitor({ key, every: '1m', scorers: [short, latency(), scorer('a', ({ input }) => is<string>()(input))] });

const notify = defineStep({
  id: 'notify',
  description: '',
  input: z.object({ text: z.string() }),
  output: outputFormat,
});
void steps.call(notify, { text: 'Hi' }).then(({ answer }) => is<number>()(answer));
// @ts-expect-error The step takes no such field.
void steps.call(notify, { txt: 'Hi' });
// @ts-expect-error The step gives a number.
notify.implement(({ text }) => ({ answer: text }));
// @ts-expect-error The row's index is missing.
void steps.evaluateRow({});
// @ts-expect-error The summary has no such field.
void steps.fetchSummary({}).then((summary) => summary.score);

declare function agent(ticket: { question: string }): Promise<{ answer: number }>;
declare function translate(text: string, tone: string): Promise<string>;
const taskQueue = 'agents';

defineEvaluation({
  key,
  dataset: rows,
  task: workflowTask(agent, { taskQueue }),
  scorers: [
    scorer('a', ({ output, input }) => is<number>()(output.answer) && is<string>()(input.question)),
    scorer('b', ({ expectedOutput }) => is<number>()(expectedOutput)),
    // @ts-expect-error The output has no such field.
    scorer('c', ({ output }) => output.missing),
  ],
});

// @ts-expect-error The workflow takes no text.
defineEvaluation({ key, dataset: [{ input: 'Why?' }], task: workflowTask(agent, { taskQueue }) });

defineEvaluation({
  key,
  dataset: rows,
  task: workflowTask<typeof agent>('agent', { worker: { workflowsPath: 'workflows.ts' } }),
  scorers: [scorer('a', ({ output }) => is<number>()(output.answer))],
});

defineEvaluation({
  key,
  params,
  dataset: rows,
  task: workflowTask(translate, {
    taskQueue,
    args: ({ input }: { input: { question: string } }, { tone }) => [input.question, tone],
  }),
  scorers: [scorer('a', ({ output, input }) => is<string>()(output) && is<string>()(input.question))],
});

defineEvaluation({
  key,
  dataset: fromFile('support.csv'),
  task: workflowTask('agent', { taskQueue, args: ({ input, id }) => [input, id] }),
  scorers: [exactMatch()],
});

defineEvaluation({
  key,
  dataset: [{ input: 'Why?' }],
  task: workflowTask(translate, { taskQueue, args: ({ input }) => [input, 'dry'] }),
  scorers: [scorer('a', ({ output }) => is<string>()(output))],
});

defineEvaluation({
  key,
  dataset: [{ input: 'Why?' }],
  task: workflowTask(agent, { taskQueue, args: ({ input }: { input: string }) => [{ question: input }] }),
  scorers: [scorer('a', ({ output }) => is<number>()(output.answer))],
});

// @ts-expect-error The workflow takes two arguments.
workflowTask(translate, { taskQueue });
// @ts-expect-error The second is text.
workflowTask(translate, { taskQueue, args: () => ['a', 1] });
// @ts-expect-error It runs in one place.
workflowTask(agent, { taskQueue, worker: {} });
