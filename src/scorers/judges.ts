import { z } from 'zod';
import { dependsOnRules, findUnfilled, placeholdersIn, renderTemplate } from '../datasets/template';
import { invalidDataset, invalidDefinition } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { aModel, type Model, type ModelParameters, modelParameters, type ModelReply } from '../models/model';
import { asText } from '../text/json';
import { askJudge } from './ask-judge';
import { type BuiltIn, builtIn, type BuiltInArgs, type BuiltInOptions, builtInOptions, isBlank } from './built-in';
import {
  amongChoices,
  aScale,
  type Grading,
  labelAmong,
  onScale,
  rangeNamedIn,
  someChoices,
  someLabels,
  withLabels,
  ZERO_TO_ONE,
} from './judge-grading';
import { type Field, FIELDS, foundNothing, materialOf } from './judge-material';
import { instructionText, type JudgeExample, judgeMessages } from './judge-prompt';
import { judgementOf } from './judge-reply';
import { JUDGE_THRESHOLD, NO_EXPECTED, scorerName, skip } from './scorer';
import type { Skip } from './types';

export interface BuiltInJudgeOptions<Output = unknown> extends BuiltInOptions<Output> {
  model: Model;
  /** Such as `temperature`. Default: none, since some models refuse all but their own defaults. */
  parameters?: ModelParameters;
  /** What it is shown in place of its usual fields. It always sees the output, and what it checks that against. */
  sees?: readonly Field[];
  examples?: readonly JudgeExample[];
  /** Short names for kinds of failure. For an output that it fails, the judge picks one of them, or `other`. */
  labels?: readonly string[];
}

export interface JudgeOptions<Output = unknown> extends Omit<BuiltInJudgeOptions<Output>, 'name'> {
  /** What a good output is, in plain words. `{{name}}` is filled from the row's `variables`. */
  rubric: string;
  /** The worst and the best grade, such as `[1, 5]`. They become the scores 0 and 1. Default `[0, 1]`. */
  scale?: readonly [worst: number, best: number];
  /** In place of a scale, the grades by name, each with its score from 0 to 1: `{ yes: 1, no: 0 }`. */
  choices?: Record<string, number>;
}

const example = z.strictObject({
  input: z.json().optional(),
  expectedOutput: z.json().optional(),
  output: z.json(),
  score: z.union([z.number(), z.string()]),
  reason: z.string().optional(),
  label: z.string().optional(),
});

const optionsSchema = z.strictObject({
  ...builtInOptions,
  model: aModel,
  parameters: modelParameters.optional(),
  sees: z.array(z.enum(FIELDS)).optional(),
  examples: z.array(example).default([]),
  labels: someLabels.optional(),
});

const judgeSchema = optionsSchema
  .omit({ name: true })
  .extend({ rubric: z.string().trim().min(1), scale: aScale.optional(), choices: someChoices.optional() })
  .refine(({ scale, choices }) => scale === undefined || choices === undefined, 'give scale or choices, not both');

interface Brief {
  name: string;
  rubric: string;
  grading?: Grading;
  /** It changes scores, though the judge is not told of it. */
  choices?: Record<string, number>;
  /** What it is shown unless `sees` is set. */
  usualFields: Field[];
  /** What it checks the output against, and so is always shown. */
  reference?: Field;
  /** Why this row cannot be judged, if so. */
  lacks?: (args: BuiltInArgs) => Skip | undefined;
}

function modelJudge<Output>(options: z.output<typeof optionsSchema>, brief: Brief): BuiltIn<Output> {
  const { model, parameters, sees, examples, labels, threshold = JUDGE_THRESHOLD } = options;
  const { name, rubric, choices, usualFields, reference, lacks } = brief;
  const grading = withLabels(brief.grading ?? ZERO_TO_ONE, labels);
  for (const [at, { score, label }] of examples.entries()) {
    if (label !== undefined && labelAmong(grading.labels ?? [], label) === undefined)
      throw invalidDefinition(
        `judge '${name}': examples[${at}] has the label "${label}", which is not among its \`labels\`.`,
      );
    if (grading.scoreOf(score) !== undefined) continue;
    throw invalidDefinition(`judge '${name}': examples[${at}] has the score ${score}, ${grading.complaint}.`);
  }
  const instructions = { rubric, grading, examples };
  const fields = [...(sees ?? usualFields), ...(reference ? [reference] : [])];
  const placeholders = placeholdersIn(rubric);

  return builtIn(options, {
    name,
    kind: 'judge',
    model,
    rubric,
    passMark: grading.passMark,
    needsExpectedOutput: reference === 'expectedOutput',
    // Releases before 0.3 sent such a rubric as it was typed.
    revision: dependsOnRules(rubric) ? 2 : 1,
    rules: {
      instructions: instructionText(instructions),
      model: [model.provider, model.model],
      parameters,
      choices,
      sees: sees?.toSorted(),
      // Their images are not in the instructions.
      examples: examples.length > 0 ? examples : undefined,
    },
    score(output, args) {
      const skipped = lacks?.(args);
      if (skipped !== undefined) return skipped;
      const { variables = {} } = args;
      // A run has checked its rows, but not for a judge that a scorer of one's own calls.
      const unfilled = findUnfilled(placeholders, variables, `the rubric of "${name}"`);
      if (unfilled !== undefined) throw invalidDataset(`${unfilled}.`);
      const messages = judgeMessages(
        { ...instructions, rubric: renderTemplate(rubric, variables) },
        materialOf(fields, output, args),
      );
      const read = (reply: ModelReply) => {
        const { label, ...judgement } = judgementOf(reply, grading, asText(output));
        return label === undefined || judgement.score >= threshold ? judgement : { ...judgement, label };
      };
      // Under another threshold, other outputs need a label, so a rescore cannot keep the score as it is.
      const rules = labels === undefined ? choices : [choices, threshold];
      return askJudge(args, { model, question: { messages, parameters }, read, rules });
    },
  });
}

/** A model scores the output against a rubric. It also sees the input, and any expected output and tool calls. */
export function judge<Output = unknown>(name: string, options: JudgeOptions<Output>): BuiltIn<Output> {
  parseOptions('judge(name, options)', z.object({ name: scorerName }), { name });
  const { rubric, scale, choices, ...common } = parseOptions(`judge '${name}'`, judgeSchema, options);
  const grading = choices ? amongChoices(choices) : scale && onScale(scale);
  const range = grading === undefined ? rangeNamedIn(rubric) : undefined;
  if (range !== undefined) {
    throw invalidDefinition(
      `judge '${name}': the rubric says "${range}", but scores run from 0 to 1, so a grade of 1 would count as perfect. ` +
        'Set `scale`, such as [1, 5], or `choices`. If those numbers are no grades, set `scale: [0, 1]`.',
    );
  }
  return modelJudge(common, { name, rubric, grading, choices, usualFields: ['input', 'expectedOutput', 'toolCalls'] });
}

/** A model scores whether the output gives the same answer as `expectedOutput`, whatever the wording. */
export function correctness<Output = unknown>(options: BuiltInJudgeOptions<Output>): BuiltIn<Output> {
  return modelJudge(parseOptions('correctness', optionsSchema, options), {
    name: 'correctness',
    rubric:
      'The output gives the same answer as the expected output, which you must take as true. Wording, format and ' +
      'added detail that does not conflict with it do not matter. Score 1 if it agrees on everything that the input ' +
      'asks, 0 if it contradicts the expected output or gives no answer, and in between if it is only partly there.',
    usualFields: ['input'],
    reference: 'expectedOutput',
    lacks: ({ expectedOutput }) => (isBlank(expectedOutput) ? NO_EXPECTED : undefined),
  });
}

/** A model scores whether the trace's documents support the output. It skips a trace that recorded no retrieval. */
export function groundedness<Output = unknown>(options: BuiltInJudgeOptions<Output>): BuiltIn<Output> {
  return modelJudge(parseOptions('groundedness', optionsSchema, options), {
    name: 'groundedness',
    rubric:
      'The documents support every factual claim in the output. Go by the documents alone: a claim that is true but ' +
      'not in them is unsupported. Score the share of claims that are supported, and 0 if the main claim contradicts ' +
      'them. An output that makes no claim, such as one saying that it does not know, scores 1.',
    usualFields: ['input'],
    reference: 'documents',
    lacks: ({ trace }) =>
      trace.documents.every(isBlank) && !foundNothing(trace)
        ? skip('No retrieved documents were recorded.')
        : undefined,
  });
}
