import { z } from 'zod';
import { findUnfilled, placeholdersIn, renderTemplate } from '../datasets/template';
import { invalidDataset, invalidDefinition } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { ENGINE } from '../models/engine-link';
import { aModel, type ChatMessage, modelParameters, type ModelReply } from '../models/model';
import { asText, hashJson } from '../text/json';
import { hasWholeConversation, JUDGE_MARK, type Trace, type TraceMessage } from '../traces/trace';
import { askInBothOrders, type JudgingArgs, type Side } from './ask-judge';
import { type BuiltIn, builtIn, type BuiltInArgs, builtInOptions, isBlank, NOTHING_TO_SCORE } from './built-in';
import { amongChoices, type Grading } from './judge-grading';
import { Images } from './judge-images';
import { type Field, materialOf } from './judge-material';
import { blocksOf, FENCE_RULE } from './judge-prompt';
import { judgementOf } from './judge-reply';
import type { JudgeOptions } from './judges';
import { NO_EXPECTED, scorerName, skip } from './scorer';
import { type Score, type Skip, TIE } from './types';

export interface PairwiseOptions<Output = unknown> extends Omit<
  JudgeOptions<Output>,
  'scale' | 'choices' | 'examples' | 'labels' | 'sees'
> {
  /** What the output is set beside: the baseline's for the same row, or the expected one. Default `baseline`. */
  against?: 'baseline' | 'expectedOutput';
  /** The share of rows that must win or tie. Default: the gate is that losses do not significantly outnumber wins. */
  minPassRate?: number;
}

const optionsSchema = z
  .strictObject({
    ...builtInOptions,
    model: aModel,
    parameters: modelParameters.optional(),
    rubric: z.string().trim().min(1),
    against: z.enum(['baseline', 'expectedOutput']).default('baseline'),
  })
  .omit({ name: true });

/** A reply's score is that of the output which was shown first. */
const WINNERS: Grading = {
  ...amongChoices({ first: 1, second: 0, tie: TIE }),
  field: 'winner',
  complaint: 'where the winner must be "first", "second" or "tie"',
};

const instructionsFor = (rubric: string): string =>
  [
    `${JUDGE_MARK} Decide which of two outputs for the same input better meets this rubric.`,
    rubric,
    'Neither the order of the outputs nor their length is a reason to prefer one. If neither is better, it is a tie.',
    FENCE_RULE,
    `Reply with one JSON object and nothing else: {"reasoning": "<a few sentences>", "winner": <${WINNERS.offer}>}`,
  ].join('\n\n');

/**
 * A model says whether the output is better than the baseline's, or than the expected one. Judges favour a position, so
 * it is asked in both orders. A win scores 1, a tie 0.5 and a loss 0. A run with no baseline leaves it out.
 */
export function pairwise<Output = unknown>(name: string, options: PairwiseOptions<Output>): BuiltIn<Output> {
  parseOptions('pairwise(name, options)', z.object({ name: scorerName }), { name });
  const { model, parameters, rubric, against, ...common } = parseOptions(`pairwise '${name}'`, optionsSchema, options);
  // To show the expected output as such would tell the judge which side it is.
  const fields: Field[] = against === 'baseline' ? ['input', 'expectedOutput'] : ['input'];
  const placeholders = placeholdersIn(rubric);

  async function otherOutput(args: BuiltInArgs & JudgingArgs): Promise<Side | Skip> {
    if (against === 'expectedOutput')
      return isBlank(args.expectedOutput) ? NO_EXPECTED : { output: args.expectedOutput };
    const found = await args[ENGINE]?.baselineOutput?.();
    if (found === undefined)
      throw invalidDefinition(`pairwise '${name}' gets a baseline only as one of an evaluation's own scorers.`);
    if ('skipped' in found || common.select === undefined) return found;
    const output: unknown = await common.select(found.output as never);
    return output === undefined ? skip("There is nothing to score in the baseline's output.") : { output };
  }

  return builtIn(common, {
    name,
    kind: 'judge',
    model,
    rubric,
    against,
    passMark: (threshold) => `Beside ${OPPONENTS[against]}, a pass takes a win${threshold > TIE ? '' : ' or a tie'}.`,
    needsExpectedOutput: against === 'expectedOutput',
    rules: { instructions: instructionsFor(rubric), model: [model.provider, model.model], parameters, against },
    async score(output, args) {
      const found = await otherOutput(args);
      if ('skipped' in found) return found;
      if (output === undefined) return NOTHING_TO_SCORE;
      // Two conversations part ways, so they are judged whole. Else both outputs are endings of this run's.
      const turns = turnsOf(args.trace);
      const areWhole = turns !== undefined && found.turns !== undefined;
      const [own, other] = areWhole ? [turns, found.turns] : [output, found.output];
      const conversation = areWhole
        ? undefined
        : turns?.slice(0, turns.findLastIndex(({ role }) => role === 'user') + 1);
      if (hashJson(own) === hashJson(other) || asText(own) === asText(other))
        return { score: TIE, reason: 'The two outputs are the same.' };

      const { variables = {} } = args;
      const unfilled = findUnfilled(placeholders, variables, `the rubric of "${name}"`);
      if (unfilled !== undefined) throw invalidDataset(`${unfilled}.`);
      const questionOf = (first: unknown, second: unknown) => {
        const images = new Images();
        const material = { ...materialOf(fields, undefined, args), conversation, first, second };
        const messages: ChatMessage[] = [
          { role: 'system', content: instructionsFor(renderTemplate(rubric, variables)) },
          { role: 'user', content: images.after(blocksOf(material, images)) },
        ];
        return { messages, parameters };
      };
      const longer = Math.sign(asText(own).length - asText(other).length);
      return askInBothOrders(args, {
        model,
        questions: [questionOf(own, other), questionOf(other, own)],
        read: (reply: ModelReply) => judgementOf(reply, WINNERS),
        combine: (asFirst, asSecond) => verdictOfOrders(asFirst, asSecond, longer),
      });
    },
  });
}

/** What was said in a `conversation` task. The system prompt is left out, since it is often what the runs differ in. */
export const turnsOf = (trace: Pick<Trace, 'messages' | 'attributes'>): TraceMessage[] | undefined =>
  hasWholeConversation(trace) ? trace.messages.filter(({ role }) => role !== 'system') : undefined;

const OPPONENTS = { baseline: "the baseline's output", expectedOutput: 'the expected output' };

/** Each order votes +1, −1 or 0 for the run's own output, and the sign of the sum decides. */
function verdictOfOrders(asFirst: Score, asSecond: Score, longer: number): Score {
  const [one, other] = [Math.sign(asFirst.score - TIE), Math.sign(TIE - asSecond.score)];
  const told = (place: string, vote: number, { reason }: Score): string =>
    `Shown ${place}, it ${vote > 0 ? 'won' : vote < 0 ? 'lost' : 'tied'}${reason === undefined ? '.' : `: ${reason}`}`;
  return {
    score: TIE + Math.sign(one + other) / 2,
    reason: `${told('first', one, asFirst)}\n${told('second', other, asSecond)}`,
    pairwise: { inconsistent: one !== other, longer },
  };
}
