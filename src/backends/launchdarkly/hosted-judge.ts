import { z } from 'zod';
import { invalidDefinition } from '../../errors/errors';
import { parseOptions } from '../../errors/options';
import { aModel, type Model, type ModelParameters, modelParameters, type ModelReply } from '../../models/model';
import { askJudge } from '../../scorers/ask-judge';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions } from '../../scorers/built-in';
import { judgementOf } from '../../scorers/judge-reply';
import { scorerName } from '../../scorers/scorer';
import type { Score, Scorer } from '../../scorers/types';
import type { Unbound } from '../backend';
import { aKey } from './hosted-dataset';
import type { JudgeModel, PinnedJudge } from './judge-flags';
import { hostedParameters } from './judge-parameters';
import { NAME } from './options';
import { hostedJudgeMessages } from './prompts';

const HOSTED = Symbol.for('temporal-evals.launchdarkly.judge');

export interface HostedJudgeOptions<Output = unknown> extends Omit<BuiltInOptions<Output>, 'name'> {
  /** The model to call, or a function that gives it for the provider and model that the judge names. */
  model: Model | ((named: JudgeModel) => Model);
  /** Such as `temperature`. Default: the known ones among those that the judge has in LaunchDarkly. */
  parameters?: ModelParameters;
  /** A template for `{{ground_truth_context}}`, filled from the row's variables. Default: the expected output. */
  groundTruthContext?: string;
  /**
   * For a judge whose high scores are bad, as for toxicity. A row then passes at or under `threshold`, and the
   * local score is 1 minus the judge's. Default false.
   */
  lowerIsBetter?: boolean;
}

const optionsSchema = z
  .strictObject({
    ...builtInOptions,
    model: z.custom<HostedJudgeOptions['model']>(
      (value) => typeof value === 'function' || aModel.safeParse(value).success,
      'must be a model from openaiCompatible() or fromAiSdk(), or a function that gives one',
    ),
    parameters: modelParameters.optional(),
    groundTruthContext: z.string().optional(),
    lowerIsBetter: z.boolean().default(false),
  })
  .omit({ name: true });
type CheckedOptions = z.output<typeof optionsSchema>;

/** Turns a score or a threshold where lower is better into one where higher is, and back, with no rounding dust. */
export const invert = (score: number): number => Number((1 - score).toFixed(12));

/** Its prompt comes from LaunchDarkly when a run begins. */
export function hostedJudge<Output>(key: string, options: HostedJudgeOptions<Output>): BuiltIn<Output> & Unbound {
  parseOptions('judge(key, options)', z.object({ key: aKey.pipe(scorerName) }), { key });
  const checked = parseOptions(`judge '${key}'`, optionsSchema, options);
  const unbound = judgeWith<Output>(key, checked, () => {
    throw invalidDefinition(
      `The judge "${key}" is held in LaunchDarkly, so it scores only as a scorer of a run there.`,
    );
  });
  return Object.assign(Object.defineProperty(unbound, HOSTED, { value: checked }), { needsBackend: NAME });
}

/** The options of a hosted judge, and `undefined` for any other scorer. */
export const hostedOptionsOf = (scorer: Scorer): CheckedOptions | undefined =>
  (scorer as { [HOSTED]?: CheckedOptions })[HOSTED];

export function modelOf(key: string, { model }: CheckedOptions, { provider, model: name }: PinnedJudge): Model {
  return parseOptions(
    `judge '${key}': model`,
    aModel,
    typeof model === 'function' ? model({ provider, model: name }) : model,
  );
}

export function bindJudge(
  key: string,
  options: CheckedOptions,
  pinned: PinnedJudge,
  snippets: Record<string, string>,
): BuiltIn {
  const { groundTruthContext, lowerIsBetter } = options;
  const prompt = { messages: pinned.messages, snippets, groundTruthContext };
  function read(reply: ModelReply): Score {
    const { score, reason } = judgementOf(reply);
    return { score: lowerIsBetter ? invert(score) : score, reason };
  }
  return judgeWith(key, options, (output, args) => {
    const model = modelOf(key, options, pinned);
    const messages = hostedJudgeMessages(prompt, output, args);
    const parameters = options.parameters ?? hostedParameters(pinned, model);
    return askJudge(args, { model, question: { messages, parameters }, read, rules: lowerIsBetter });
  });
}

function judgeWith<Output>(key: string, options: CheckedOptions, score: Parameters<typeof builtIn>[1]['score']) {
  const { model, parameters, groundTruthContext, lowerIsBetter, threshold = 0.5 } = options;
  const fixed = typeof model === 'function' ? undefined : model;
  const named = fixed && [fixed.provider, fixed.model];
  return builtIn<Output>(
    { ...options, threshold: lowerIsBetter ? invert(threshold) : threshold },
    {
      name: key,
      kind: 'judge',
      model: fixed,
      rules: { model: named, parameters, groundTruthContext, lowerIsBetter },
      score,
    },
  );
}
