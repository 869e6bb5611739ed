import { redactData } from '../errors/secrets';
import { callModel, requestHash } from '../models/call-model';
import { ENGINE, type PayingLink } from '../models/engine-link';
import type { Model, ModelReply, Question } from '../models/model';
import { hashJson } from '../text/json';
import type { TraceMessage } from '../traces/trace';
import type { BuiltInArgs } from './built-in';
import type { Score, Skip } from './types';

/** One of the two things that a pairwise judge is shown. */
export interface Side {
  output: unknown;
  /** Of a `conversation` task, which the output only ends. */
  turns?: TraceMessage[];
}

/** What the engine adds to a scorer's arguments. Those that a user's test has made lack it. */
export interface JudgingArgs {
  [ENGINE]?: PayingLink & {
    /** Notes the hash for this score. Gives the score of the run that is being rescored, if that has the same hash. */
    scoreWithHash(hash: string): Score | undefined;
    /** Whether calls wait for a provider's batch, so that those made together share one. */
    joinsBatches: boolean;
    /** Stores the answer to one of a score's several questions, so that no later attempt pays for it. */
    checkpoint(name: string, ask: () => Promise<Score>): Promise<Score>;
    /** For a judge that is against the baseline. */
    baselineOutput?: () => Promise<Side | Skip>;
  };
}

export interface JudgeRequest {
  model: Model;
  question: Question;
  read: (reply: ModelReply) => Score;
  /** The settings of `read`, which change the score though the model is not told of them. */
  rules?: unknown;
}

/** Asks a judge's model, unless a rescore already has the answer to this very request. */
export async function askJudge(args: BuiltInArgs & JudgingArgs, request: JudgeRequest): Promise<Score> {
  const { model, read, rules } = request;
  const question = withoutSecrets(request.question);
  const hash = hashJson([requestHash(model, question), rules]).slice(0, 32);
  return args[ENGINE]?.scoreWithHash(hash) ?? callModel(args, model, question, read);
}

interface PairwiseRequest extends Pick<JudgeRequest, 'model' | 'read'> {
  questions: [Question, Question];
  combine: (one: Score, other: Score) => Score;
}

/** Like {@link askJudge}, for a score that takes two calls. Each is a checkpoint. */
export async function askInBothOrders(args: BuiltInArgs & JudgingArgs, request: PairwiseRequest): Promise<Score> {
  const { model, questions, read, combine } = request;
  const engine = args[ENGINE];
  const [one, other] = [withoutSecrets(questions[0]), withoutSecrets(questions[1])];
  const kept = engine?.scoreWithHash(hashJson([requestHash(model, one), requestHash(model, other)]).slice(0, 32));
  if (kept !== undefined) return kept;

  function ask(question: Question): Promise<Score> {
    const call = () => callModel(args, model, question, read);
    return engine?.checkpoint(requestHash(model, question), call) ?? call();
  }
  // One after the other, a run has no more calls in flight than its `concurrency`.
  if (engine?.joinsBatches !== true) return combine(await ask(one), await ask(other));
  const asked = [ask(one), ask(other)] as const;
  await Promise.allSettled(asked);
  return combine(await asked[0], await asked[1]);
}

/** A scorer of the user's, which reads secrets, may hand its arguments to a judge. */
const withoutSecrets = (question: Question): Question => ({ ...question, messages: redactData(question.messages) });
