import { z } from 'zod';
import { evalsError } from '../../common/errors';
import { findJsonProblem } from '../../common/json';
import type { Recording } from '../../models/task';
import { joinTranscripts } from '../../models/transcript';
import { describeIssues } from '../../steps/inputs';
import { sumUsage, type Usage } from '../../steps/usage';
import type { TraceMessage } from '../../traces/trace';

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
  toolCalls: z.array(z.looseObject({ name: z.string() })).optional(),
  documents: z.array(document).optional(),
  model: z.string().optional(),
});

/** Adds up what one attempt, or one checkpoint inside it, tells of its work. */
export class Recorder {
  /** For the row's trace. */
  readonly recorded: Recording = {};
  conversation: TraceMessage[] = [];
  /** Tokens that no stored result counts yet. */
  unbilled: Usage = { inputTokens: 0, outputTokens: 0 };

  record(given: Recording): void {
    const checked = recording.safeParse(given);
    const problem = checked.success
      ? findJsonProblem(given.toolCalls ?? null, 'toolCalls')
      : describeIssues(checked.error);
    if (problem !== undefined) throw evalsError('InvalidRecording', `record: ${problem}`);
    // The checked documents lack a search engine's other fields, such as vectors.
    this.replay({ ...given, documents: checked.data?.documents });
    this.bill(given.usage);
  }

  /** Adds to the trace what a checkpoint has already paid for. */
  replay({ usage, toolCalls, documents, model }: Recording = {}): void {
    const { recorded } = this;
    if (usage !== undefined) recorded.usage = sumUsage([recorded.usage, usage]);
    if (toolCalls !== undefined) recorded.toolCalls = (recorded.toolCalls ?? []).concat(toolCalls);
    if (documents !== undefined) recorded.documents = (recorded.documents ?? []).concat(documents);
    if (model !== undefined) recorded.model = model;
  }

  addConversation(messages: TraceMessage[]): void {
    this.conversation = joinTranscripts(this.conversation, messages);
  }

  bill(usage: Partial<Usage> | undefined): void {
    this.unbilled = sumUsage([this.unbilled, usage]);
  }
}
