import type { RowInput } from '../datasets/row';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import type { Trace, TraceMessage } from '../traces/trace';

type Exchange = Pick<RowResult, 'id' | 'forgotten' | 'input' | 'output'> &
  Partial<Pick<RowResult, 'scores'>> & { trace?: Pick<Trace, 'messages'> };

/**
 * A production trace as a test, or `undefined` if it has no input. Its answer is no expected output, since the traces
 * worth testing are those that went wrong.
 */
export function datasetRowOfTrace({
  id,
  forgotten,
  input,
  output,
  trace,
  scores = [],
}: Exchange): RowInput | undefined {
  const messages = withoutReply(trace?.messages ?? []);
  if (messages.every(({ role }) => role === 'system') && typeof input === 'string')
    messages.push({ role: 'user', content: input });
  if (forgotten || messages.every(({ role }) => role === 'system')) return undefined;
  const byName = Object.fromEntries(scores.map(({ name, score }) => [name, score ?? null]));
  return { id, input: messages, metadata: { traceId: id, input, output, scores: byName } };
}

export const datasetRowOfSpans = (trace: Trace): RowInput | undefined =>
  datasetRowOfTrace({ id: trace.traceId, input: trace.input, output: trace.output, trace });

/** A reply may take several messages. */
const withoutReply = (messages: TraceMessage[]): TraceMessage[] =>
  messages.slice(0, messages.findLastIndex(({ role }) => role !== 'assistant') + 1);

/** A monitor's rows as tests, and an evaluation's as its dataset had them, each once however many trials it has. */
export async function* asDataset(
  { summary }: RunReader,
  rows: AsyncIterable<RowResult>,
): AsyncIterable<RowInput | undefined> {
  let lastId: string | undefined;
  for await (const row of rows) {
    const { id, forgotten, input, expectedOutput, variables, metadata } = row;
    if (summary.window !== undefined) yield datasetRowOfTrace(row);
    else if (id !== lastId) yield forgotten ? undefined : { id, input, expectedOutput, variables, metadata };
    lastId = id;
  }
}
