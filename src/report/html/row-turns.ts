import { splitCallLines } from '../../models/transcript';
import { isRecord } from '../../text/json';
import type { ToolCall, TraceMessage } from '../../traces/trace';
import { readable, readableText, structureIn } from '../readable';

/** A tool call, as texts. A result whose call is not known has no name. */
export interface CallTurn {
  name?: string;
  arguments?: string;
  result?: string;
  isError?: boolean;
  latencyMs?: number;
}

export type Turn = TraceMessage | CallTurn;

export const textsOfTurn = (turn: Turn): (string | undefined)[] =>
  'role' in turn ? [turn.content] : [turn.name, turn.arguments, turn.result];

const textOf = (value: unknown): string => (typeof value === 'string' ? readableText(value) : readable(value));

/** Tools tell of a failure as `{ error }`. */
function outcomeOf(result: unknown): Pick<CallTurn, 'result' | 'isError'> {
  if (result === undefined) return {};
  const value = typeof result === 'string' ? structureIn(result) : result;
  const isError = isRecord(value) && Boolean(value.error);
  return { result: textOf(isError && Object.keys(value).length === 1 ? value.error : result), isError };
}

export const callTurn = ({ name, arguments: args, result }: ToolCall, latencyMs?: number): CallTurn => ({
  name,
  arguments: args === undefined ? undefined : textOf(args),
  ...outcomeOf(result),
  latencyMs,
});

function readTurns(messages: TraceMessage[], calls: CallTurn[]): Turn[] {
  const names = new Set(calls.map(({ name }) => name));
  let unanswered: CallTurn[] = [];
  return messages.flatMap((message, position): Turn[] => {
    if (message.role === 'tool') {
      const request = unanswered.shift();
      const turn = Object.assign(request ?? {}, outcomeOf(message.content));
      return request === undefined ? [turn] : [];
    }
    const { text, calls: told } = splitCallLines(message.content);
    const requests = told.map(({ name, written }) =>
      callTurn({ name, arguments: structureIn(written) ?? (written || undefined) }),
    );
    // A model may also merely write such a line.
    const areMade = messages[position + 1]?.role === 'tool' || requests.every(({ name }) => names.has(name));
    unanswered = message.role === 'assistant' && areMade ? requests : [];
    if (unanswered.length === 0) return [message];
    return [...(text === '' ? [] : [{ role: message.role, content: text }]), ...requests];
  });
}

/** Finds each call's turn, by its name and arguments or else by its result. Earlier turns may be another trace's. */
function placesOf(turns: Turn[], calls: CallTurn[]): Map<CallTurn, CallTurn> {
  const keyOf = (call: CallTurn): string =>
    call.name === undefined ? `= ${call.result}` : `${call.name} ${call.arguments ?? '{}'}`;
  const free = new Map<string, CallTurn[]>();
  for (const turn of turns) {
    if ('role' in turn) continue;
    const alike = free.get(keyOf(turn)) ?? [];
    free.set(keyOf(turn), alike);
    alike.push(turn);
  }
  const places = new Map<CallTurn, CallTurn>();
  for (const call of calls.toReversed()) {
    const turn = free.get(keyOf(call))?.pop() ?? free.get(keyOf({ result: call.result }))?.pop();
    if (turn !== undefined) places.set(call, turn);
  }
  return places;
}

/**
 * A conversation with each tool call in its place. A call that no message tells of goes before the next that one does.
 * Those after the last are left over, unless they can only have come before the last reply.
 *
 * @param areOfLastReply Whether all of the calls were made to answer the user's last message.
 */
export function turnsOf(messages: TraceMessage[], calls: CallTurn[] = [], areOfLastReply = false) {
  const told = readTurns(messages, calls);
  const places = placesOf(told, calls);
  const replacements = new Map<Turn, CallTurn[]>();
  let leftOver: CallTurn[] = [];
  for (const call of calls) {
    const turn = places.get(call);
    leftOver.push(call.result === undefined ? { ...turn, ...call } : call);
    if (turn === undefined) continue;
    replacements.set(turn, leftOver);
    leftOver = [];
  }
  const turns = told.flatMap((turn): Turn[] => replacements.get(turn) ?? [turn]);
  const last = turns.at(-1);
  if (last === undefined || !areOfLastReply) return { turns, leftOver };
  const end = turns.length - Number('role' in last && last.role === 'assistant');
  return { turns: [...turns.slice(0, end), ...leftOver, ...turns.slice(end)], leftOver: [] };
}
