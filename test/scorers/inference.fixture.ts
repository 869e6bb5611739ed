// Compiled by inference.test.ts, and never run.
import { z } from 'zod';
import { fromFile } from '../../src/datasets/from-file';
import { defineEvaluation } from '../../src/definitions/evaluation';
import { llm } from '../../src/models/llm';
import type { Model } from '../../src/models/model';
import { contains, exactMatch, judge, latency, metric, scorer } from '../../src/scorers';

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

// Without that it is unchecked, but compiles. So do tasks and scorers that are made elsewhere.
const short = scorer('short', ({ output }) => output.length < 400);
const task = llm({ model });
defineEvaluation({
  key,
  dataset: rows,
  task: (row) => ({ text: row.input.question }),
  scorers: [scorer('a', ({ output, input }) => output.text === '' && is<string>()(input.question)), exactMatch()],
});
defineEvaluation({ key, params, dataset: rows, task, scorers: [short] });

// @ts-expect-error The scorer is for another output.
defineEvaluation({ key, task, scorers: [scorer<number>('positive', ({ output }) => output > 0)] });
// @ts-expect-error The task is for other params.
defineEvaluation({ key, params, task: llm(({ size }: { size: number }) => ({ model, parameters: { size } })) });
