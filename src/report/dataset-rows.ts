import type { ChatMessage } from '../datasets/chat-message';
import type { RowInput } from '../datasets/row';
import { AnnotationIndex } from '../runs/annotation';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { byRow } from '../runs/trials';
import type { Json } from '../text/json';
import type { Trace } from '../traces/trace';
import { toChat } from './chat-turns';

type Exchange = Pick<RowResult, 'id' | 'forgotten' | 'input' | 'output'> &
  Partial<Pick<RowResult, 'scores'>> & { trace?: Pick<Trace, 'messages' | 'toolCalls' | 'traceIds'> };

/**
 * A production trace as a test, or `undefined` if it has no input. Its answer is no expected output, since the traces
 * worth testing are those that went wrong. A session's input is the list of the user's messages, for `conversation`.
 *
 * @param expectedOutput A reviewer's corrected answer.
 */
export function datasetRowOfTrace(
  { id, forgotten, input, output, trace, scores = [] }: Exchange,
  expectedOutput?: Json,
): RowInput | undefined {
  const messages = withoutReply(toChat(trace?.messages ?? [], trace?.toolCalls ?? []));
  if (messages.every(({ role }) => role === 'system') && typeof input === 'string')
    messages.push({ role: 'user', content: input });
  if (forgotten || messages.every(({ role }) => role === 'system')) return undefined;
  const outcome = { input, output, scores: Object.fromEntries(scores.map(({ name, score }) => [name, score ?? null])) };
  const traceIds = trace?.traceIds;
  if (traceIds === undefined) return { id, input: messages, expectedOutput, metadata: { traceId: id, ...outcome } };
  const script = messages.filter(({ role }) => role === 'user').map(({ content }) => content);
  return { id, input: script, expectedOutput, metadata: { sessionId: id, traceIds, ...outcome } };
}

export const datasetRowOfSpans = (trace: Trace): RowInput | undefined =>
  datasetRowOfTrace({ id: trace.traceId, input: trace.input, output: trace.output, trace });

/** A reply may take several messages. */
const withoutReply = (messages: ChatMessage[]): ChatMessage[] =>
  messages.slice(0, messages.findLastIndex(({ role }) => role !== 'assistant') + 1);

/**
 * A monitor's rows as tests, and an evaluation's as its dataset had them, each once however many trials it has.
 * A reviewer's corrected answer is the expected output.
 */
export async function* asDataset(run: RunReader, rows: AsyncIterable<RowResult>): AsyncIterable<RowInput | undefined> {
  const corrections = await readCorrections(run);
  let lastId: string | undefined;
  for await (const row of rows) {
    const { id, forgotten, input, variables, metadata } = row;
    const expectedOutput = corrections.get(id) ?? row.expectedOutput;
    if (run.summary.window !== undefined) yield datasetRowOfTrace(row, corrections.get(id));
    else if (id !== lastId) yield forgotten ? undefined : { id, input, expectedOutput, variables, metadata };
    lastId = id;
  }
}

/** By the row's id. The trial that was corrected need not be among those that are exported. */
async function readCorrections(run: RunReader): Promise<Map<string, Json | undefined>> {
  const annotations = await run.annotations();
  const ids = new Set(annotations.filter(({ expectedOutput }) => expectedOutput !== undefined).map(({ id }) => id));
  const indexes: number[] = [];
  for await (const { id, index } of ids.size === 0 ? [] : run.heads()) if (ids.has(id)) indexes.push(index);
  const known = new AnnotationIndex(annotations);
  const corrections = new Map<string, Json | undefined>();
  for await (const { id, trials } of byRow(run.rowsAt(indexes))) corrections.set(id, known.correctionOf(...trials));
  return corrections;
}
