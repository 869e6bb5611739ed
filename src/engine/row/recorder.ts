import { z } from 'zod';
import { evalsError } from '../../errors/errors';
import type { ChatMessage } from '../../models/model';
import type { Recording } from '../../models/task';
import { joinTranscripts, toTranscript } from '../../models/transcript';
import type { Recorded } from '../../runs/result';
import { paidCall, type Spending } from '../../runs/spending';
import { describeIssues } from '../../steps/inputs';
import { sumUsage } from '../../steps/usage';
import { findJsonProblem } from '../../text/json';
import { priceOf, usageIn } from '../../traces/conventions/usage';
import { CONVERSATION, hasWholeConversation, type TraceMessage } from '../../traces/trace';

const tokens = z.int().nonnegative().nullish();
const document = z.union([z.string(), z.object({ id: z.union([z.string(), z.number()]), text: z.string() })], {
  error: 'must be text or { id, text }',
});
const recording = z.strictObject({
  // Not strict, so that a provider's own usage object, with its totals, can be passed as it is.
  usage: z
    .looseObject({ inputTokens: tokens, outputTokens: tokens })
    .refine((usage) => 'inputTokens' in usage || 'outputTokens' in usage, 'must have inputTokens or outputTokens')
    .optional(),
  cost: z.number().nonnegative().nullish(),
  toolCalls: z.array(z.looseObject({ name: z.string(), latencyMs: z.number().nonnegative().optional() })).optional(),
  documents: z.array(document).optional(),
  model: z.string().optional(),
  messages: z.array(z.looseObject({ role: z.string().min(1) })).optional(),
});

interface Replayed {
  recorded?: Recorded;
  conversation: TraceMessage[];
  requests?: string[];
}

/** Adds up what one attempt, or one checkpoint or cached piece of work inside it, tells of its work. */
export class Recorder {
  /** For the row's trace. */
  readonly recorded: Recorded = {};
  conversation: TraceMessage[] = [];
  /** With the cache on, the hash of each model request. */
  readonly requests: string[] = [];
  /** How long its reused calls took when they were made. */
  reusedMs = 0;

  /**
   * @param checkpoint The name of the innermost checkpoint that it records for.
   * @param isUser Whether the work is a simulated user's.
   */
  constructor(
    readonly expenses: { add(spending: Spending): void },
    readonly checkpoint?: string,
    readonly isUser = false,
  ) {}

  /** A recorder for a part of this work, whose recordings are stored apart and then replayed into this one. */
  forPart(checkpoint = this.checkpoint): Recorder {
    return new Recorder(this.expenses, checkpoint, this.isUser);
  }

  record(given: Recording): void {
    const checked = recording.safeParse(given);
    const problem = checked.success
      ? findJsonProblem(given.toolCalls ?? null, 'toolCalls')
      : describeIssues(checked.error);
    if (problem !== undefined) throw evalsError('InvalidRecording', `record: ${problem}`);
    const { usage, toolCalls, model } = given;
    const cost = given.cost === undefined ? priceOf({ ...usageIn(usage), model }) : (given.cost ?? undefined);
    // The checked documents lack a search engine's other fields, such as vectors.
    this.add({ usage, toolCalls, model, cost, documents: checked.data?.documents });
    if (usage !== undefined || given.cost !== undefined) this.countCall(usage, cost);
    if (given.messages === undefined) return;
    this.conversation = toTranscript(given.messages as ChatMessage[]);
    this.add({ attributes: { [CONVERSATION.turns]: given.messages.filter(({ role }) => role === 'user').length } });
  }

  countCall(usage?: Recording['usage'], cost?: number): void {
    const charges = paidCall(cost);
    this.add({ calls: 1, unpricedCalls: charges.unpriced });
    this.expenses.add({ usage: sumUsage([usage]), charges });
  }

  /** Adds what a checkpoint or cached work told when it was paid for. */
  replay({ recorded, conversation, requests = [] }: Replayed): void {
    this.add(recorded);
    if (hasWholeConversation(recorded)) this.conversation = conversation;
    else this.addConversation(conversation);
    this.requests.push(...requests);
  }

  add(more: Recorded = {}): void {
    const { recorded } = this;
    const { usage, toolCalls, documents, model } = more;
    if (usage !== undefined) recorded.usage = sumUsage([recorded.usage, usage]);
    if (toolCalls !== undefined) recorded.toolCalls = (recorded.toolCalls ?? []).concat(toolCalls);
    if (documents !== undefined) recorded.documents = (recorded.documents ?? []).concat(documents);
    if (model !== undefined) recorded.model = model;
    if (more.isBatched) recorded.isBatched = true;
    if (more.attributes !== undefined) recorded.attributes = { ...recorded.attributes, ...more.attributes };
    for (const name of ['cost', 'calls', 'unpricedCalls'] as const) {
      const figure = more[name];
      if (figure !== undefined) recorded[name] = (recorded[name] ?? 0) + figure;
    }
  }

  addConversation(messages: TraceMessage[]): void {
    if (!hasWholeConversation(this.recorded)) this.conversation = joinTranscripts(this.conversation, messages);
  }
}
