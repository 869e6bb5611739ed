import type { Usage } from '../steps/usage';
import { asText, type Json, type JsonObject } from '../text/json';

export interface ToolCall {
  name: string;
  arguments?: Json;
  result?: Json;
}

export type TimedToolCall = ToolCall & { latencyMs?: number };

/** A trace keeps the times apart, so that calls can be compared, and a judge is asked the same whatever they took. */
export function splitToolCalls(calls: TimedToolCall[]): Pick<Trace, 'toolCalls' | 'toolLatenciesMs'> {
  const toolCalls = calls.map(({ latencyMs, ...call }) => call);
  const toolLatenciesMs = calls.map(({ latencyMs }) => latencyMs ?? null);
  return toolLatenciesMs.some((time) => time !== null) ? { toolCalls, toolLatenciesMs } : { toolCalls };
}

export const joinToolCalls = (trace: Pick<Trace, 'toolCalls' | 'toolLatenciesMs'>): TimedToolCall[] =>
  trace.toolCalls.map((call, at) => {
    const latencyMs = trace.toolLatenciesMs?.[at] ?? undefined;
    return latencyMs === undefined ? call : { ...call, latencyMs };
  });

export interface TraceMessage {
  role: string;
  content: string;
}

/** What happened in one production request, or in one row's task. `null` means that it was not recorded. */
export interface Trace {
  traceId: string;
  /** In a monitor with `sessions`, the traces that were merged into this one. `traceId` is the one that gave the output. */
  traceIds?: string[];
  /** In a monitor, the span that was judged: the one that gave the output. */
  spanId?: string | null;
  /** In a monitor, the conversation that the request is part of, and the user who made it. */
  sessionId?: string | null;
  userId?: string | null;
  /** The text of the user's last message. */
  input: string | null;
  output: string | null;
  messages: TraceMessage[];
  toolCalls: ToolCall[];
  /** How long each of those took, or `null` where that is not known. Absent if it is known of none. */
  toolLatenciesMs?: (number | null)[];
  /** The text of each retrieved document. */
  documents: string[];
  /**
   * The id of each retrieved document, best first. It is empty when a retrieval found nothing, and absent when no
   * retrieval was recorded or a document has no id.
   */
  documentIds?: string[];
  model: string | null;
  usage: Usage | null;
  /** The dollars that the model calls cost when they were made. Absent unless each had a price. */
  cost?: number;
  latencyMs: number;
  service: string | null;
  attributes: JsonObject;
}

/** The attributes of a task's trace whose messages are a whole conversation. */
export const CONVERSATION = { turns: 'conversation.turns', endedBy: 'conversation.endedBy' } as const;

export const hasWholeConversation = (trace?: { attributes?: JsonObject }): boolean =>
  trace?.attributes?.[CONVERSATION.turns] !== undefined;

/** Whether a monitor read it. That stays so in a rescore, where it comes as a task's would. */
export const wasMonitored = ({ spanId }: Pick<Trace, 'spanId'>): boolean => spanId !== undefined;

/** Opens every judge's instructions, so that a monitor can tell the traces of its own judge calls. */
export const JUDGE_MARK = 'You are a temporal-evals judge.';

/** A tool call as a line of a message's content. */
export const callLine = (call: { name?: unknown; arguments?: unknown }): string =>
  `[tool call] ${asText(call.name)}(${asText(call.arguments)})`;
