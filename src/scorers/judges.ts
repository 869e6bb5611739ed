import { z } from 'zod';
import { parseOptions } from '../common/options';
import { aModel, type Model, type ModelParameters, modelParameters } from '../models/model';
import { type BuiltIn, builtIn, type BuiltInArgs, type BuiltInOptions, builtInOptions, isBlank } from './built-in';
import { judgeInstructions, judgeMessages } from './judge-prompt';
import { judgementOf } from './judge-reply';
import { NO_EXPECTED, scorerName, skip } from './scorer';
import { FROM_TASK, type TraceOrigin } from './trace-origin';
import type { Skip } from './types';

export interface BuiltInJudgeOptions<Output = unknown> extends BuiltInOptions<Output> {
  model: Model;
  /** Such as `temperature`. Default: none, since some models refuse all but their own defaults. */
  parameters?: ModelParameters;
}

export interface JudgeOptions<Output = unknown> extends Omit<BuiltInJudgeOptions<Output>, 'name'> {
  /** What a good output is, in plain words. */
  rubric: string;
}

const optionsSchema = z.strictObject({ ...builtInOptions, model: aModel, parameters: modelParameters.optional() });

interface Brief {
  name: string;
  rubric: string;
  needsExpectedOutput?: boolean;
  /** Why this row cannot be judged, if so. */
  lacks?: (args: BuiltInArgs) => Skip | undefined;
  /** The blocks that the judge sees between the input and the output. */
  evidence: (args: BuiltInArgs) => Record<string, unknown>;
}

function modelJudge<Output>(options: z.output<typeof optionsSchema>, brief: Brief): BuiltIn<Output> {
  const { model, parameters } = options;
  const { name, rubric, needsExpectedOutput, lacks, evidence } = brief;
  return builtIn(options, {
    name,
    kind: 'judge',
    needsExpectedOutput,
    rules: { instructions: judgeInstructions(rubric), model: [model.provider, model.model], parameters },
    async score(output, args) {
      const skipped = lacks?.(args);
      if (skipped !== undefined) return skipped;
      const material = { conversation: earlierTurns(args), input: args.input, ...evidence(args), output };
      const reply = await model.generate({
        messages: judgeMessages(rubric, material),
        parameters,
        signal: args.signal,
      });
      args.record({ usage: reply.usage });
      return judgementOf(reply);
    },
  });
}

/** A monitored trace's input is only the user's last message, which may make no sense without those before it. */
function earlierTurns({ trace, [FROM_TASK]: isFromTask }: BuiltInArgs & TraceOrigin): unknown {
  if (isFromTask) return undefined;
  const last = trace.messages.findLastIndex(({ role }) => role === 'user');
  const earlier = trace.messages.slice(0, Math.max(0, last));
  return earlier.some(({ role }) => role === 'user') ? earlier : undefined;
}

/** A model scores the output against a rubric. It also sees the input, and any expected output and tool calls. */
export function judge<Output = unknown>(name: string, options: JudgeOptions<Output>): BuiltIn<Output> {
  parseOptions('judge(name, options)', z.object({ name: scorerName }), { name });
  const schema = optionsSchema.omit({ name: true }).extend({ rubric: z.string().trim().min(1) });
  const { rubric, ...common } = parseOptions(`judge '${name}'`, schema, options);
  return modelJudge(common, {
    name,
    rubric,
    evidence: ({ expectedOutput, trace }) => ({
      'expected-output': isBlank(expectedOutput) ? undefined : expectedOutput,
      'tool-calls': trace.toolCalls.length > 0 ? trace.toolCalls : undefined,
    }),
  });
}

/** A model scores whether the output gives the same answer as `expectedOutput`, whatever the wording. */
export function correctness<Output = unknown>(options: BuiltInJudgeOptions<Output>): BuiltIn<Output> {
  return modelJudge(parseOptions('correctness', optionsSchema, options), {
    name: 'correctness',
    rubric:
      'The output gives the same answer as the expected output, which you must take as true. Wording, format and ' +
      'added detail that does not conflict with it do not matter. Score 1 if it agrees on everything that the input ' +
      'asks, 0 if it contradicts the expected output or gives no answer, and in between if it is only partly there.',
    needsExpectedOutput: true,
    lacks: ({ expectedOutput }) => (isBlank(expectedOutput) ? NO_EXPECTED : undefined),
    evidence: ({ expectedOutput }) => ({ 'expected-output': expectedOutput }),
  });
}

/** A model scores whether the trace's documents support the output. It skips a trace with no documents. */
export function groundedness<Output = unknown>(options: BuiltInJudgeOptions<Output>): BuiltIn<Output> {
  return modelJudge(parseOptions('groundedness', optionsSchema, options), {
    name: 'groundedness',
    rubric:
      'The documents support every factual claim in the output. Go by the documents alone: a claim that is true but ' +
      'not in them is unsupported. Score the share of claims that are supported, and 0 if the main claim contradicts ' +
      'them. An output that makes no claim, such as one saying that it does not know, scores 1.',
    lacks: ({ trace }) => (trace.documents.every(isBlank) ? skip('The trace has no retrieved documents.') : undefined),
    evidence: ({ trace }) => Object.fromEntries(trace.documents.map((text, at) => [`document-${at + 1}`, text])),
  });
}
