import { hasWholeConversation, type Trace, wasMonitored } from '../traces/trace';
import { type BuiltInArgs, isBlank } from './built-in';
import { FROM_TASK, type TraceOrigin } from './trace-origin';

/** The blocks that a judge is shown, by their labels. One that is `undefined` is left out. */
export type Material = Record<string, unknown>;

const unlessEmpty = <Value extends object>(value: Value | undefined): Value | undefined =>
  value !== undefined && Object.keys(value).length > 0 ? value : undefined;

/** In the order in which they are shown. */
const BLOCKS = {
  messages: ({ trace }) => ({ conversation: unlessEmpty(trace.messages) }),
  input: ({ input }) => ({ input }),
  variables: ({ variables }) => ({ variables: unlessEmpty(variables) }),
  metadata: ({ metadata }) => ({ metadata: unlessEmpty(metadata) }),
  expectedOutput: ({ expectedOutput }) => ({ 'expected-output': isBlank(expectedOutput) ? undefined : expectedOutput }),
  toolCalls: ({ trace }) => ({ 'tool-calls': unlessEmpty(trace.toolCalls) }),
  documents: ({ trace }) => {
    if (foundNothing(trace)) return { documents: 'No documents were found.' };
    return Object.fromEntries(trace.documents.map((text, at) => [`document-${at + 1}`, text]));
  },
  // It is what gets scored, so it comes last whether or not `sees` names it.
  output: () => ({}),
} satisfies Record<string, (args: BuiltInArgs) => Material>;

export type Field = keyof typeof BLOCKS;
export const FIELDS = Object.keys(BLOCKS) as Field[];

export function materialOf(fields: readonly Field[], output: unknown, args: BuiltInArgs): Material {
  const blocks = FIELDS.filter((field) => fields.includes(field)).flatMap((field) =>
    Object.entries<unknown>(BLOCKS[field](args)),
  );
  const conversation = fields.includes('input') ? earlierTurns(args) : undefined;
  return { conversation, ...Object.fromEntries(blocks), output };
}

/** Whether a retrieval was recorded and came back empty. Ids without text mean that the text was not recorded. */
export function foundNothing({ documents, documentIds }: Trace): boolean {
  return documentIds === undefined ? documents.length > 0 && documents.every(isBlank) : documentIds.length === 0;
}

/** A monitored trace's input is only the user's last message, which may make no sense without those before it. */
function earlierTurns({ trace, [FROM_TASK]: isFromTask }: BuiltInArgs & TraceOrigin): unknown {
  if (isFromTask && !wasMonitored(trace)) return hasWholeConversation(trace) ? unlessEmpty(trace.messages) : undefined;
  if ((trace.traceIds?.length ?? 0) > 1) return unlessEmpty(trace.messages);
  const last = trace.messages.findLastIndex(({ role }) => role === 'user');
  const earlier = trace.messages.slice(0, Math.max(0, last));
  return earlier.some(({ role }) => role === 'user') ? earlier : undefined;
}
