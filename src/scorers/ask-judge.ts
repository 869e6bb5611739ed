import { hashJson } from '../common/json';
import { redactData } from '../common/secrets';
import { callModel, requestHash } from '../models/call-model';
import { ENGINE, type PayingLink } from '../models/engine-link';
import type { Model, ModelReply, Question } from '../models/model';
import type { BuiltInArgs } from './built-in';
import type { Score } from './types';

/** What the engine adds to a scorer's arguments. Those that a user's test has made lack it. */
export interface JudgingArgs {
  [ENGINE]?: PayingLink & {
    /** Notes the hash for this score. Gives the score of the run that is being rescored, if that has the same hash. */
    scoreWithHash(hash: string): Score | undefined;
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
  // A scorer of the user's, which reads secrets, may hand its arguments to a judge.
  const question = { ...request.question, messages: redactData(request.question.messages) };
  const hash = hashJson([requestHash(model, question), rules]).slice(0, 32);
  return args[ENGINE]?.scoreWithHash(hash) ?? callModel(args, model, question, read);
}
