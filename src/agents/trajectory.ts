import { isDeepStrictEqual } from 'node:util';
import type { Recording } from '../models/task';
import { withoutMedia } from '../models/transcript';
import { asText, type Json } from '../text/json';
import type { Call, Message } from '../traces/conventions/reading';
import { decoded, isPythonRepr, objectOf } from '../traces/conventions/values';
import { callLine, type TraceMessage } from '../traces/trace';
import { type Failure, failureText } from './failures';
import { type CallUsage, type ModelRequest, readReply, readRequest } from './model-calls';

/** An activity of the agent's workflow, decoded. */
export interface AgentActivity {
  type: string;
  /** Empty for a local activity, whose arguments no history holds. */
  args: unknown[];
  /** Absent unless it completed. */
  result?: unknown;
  /** Why its last attempt failed, if it did. */
  error?: string;
}

/** Gives what an activity amounts to, as `record` takes it, or `undefined` to leave it to the default. */
export type ActivityReader = (activity: AgentActivity) => Recording | undefined;

interface Timed {
  startMs: number;
  endMs: number;
}

export interface ModelCall extends Timed, Pick<Recording, 'model' | 'cost'> {
  usage?: Partial<CallUsage>;
}

export interface TimedCall extends Timed, Call {
  /** Who tells of it: a model, the user's `read`, or nobody, when it is an activity that no other call explains. */
  source: 'model' | 'read' | 'activity';
  /** The result that the model was given. */
  told?: Json;
  /** How the activity or child workflow that ran it ended. */
  ran?: Outcome;
}

export interface Outcome {
  result?: Json;
  failure?: Failure;
}

/** An activity or a child workflow that has been scheduled. */
export interface Step {
  number: number;
  type: string;
  args: Json[];
  startMs: number;
  isChild: boolean;
  request: ModelRequest;
}

/** What the integrations run to ask an MCP server for its tools. */
const LISTS_TOOLS = /[-_](list-?_?tools|get_tools)$/i;

/**
 * What an agent did in one run of its workflow, pieced together step by step. Each prompt repeats the earlier ones, so
 * only the last is kept. A call comes from a model's reply and its result from a later prompt, since a tool's activity
 * lacks the call's id, may have another name, and need not exist.
 */
export class Trajectory {
  readonly modelCalls: ModelCall[] = [];
  readonly toolCalls: TimedCall[] = [];
  documents: Recording['documents'];
  /** How many activities and children have been scheduled. */
  steps = 0;
  /** The last call's prompt, and its reply. */
  private conversation: Message[] = [];
  /** The number of that call's step. */
  private conversationStep = 0;
  private readonly modelTypes = new Set<string>();
  /** The calls whose results no prompt has held yet. */
  private readonly open = new Set<TimedCall>();

  constructor(private readonly read?: ActivityReader) {}

  begin(type: string, args: Json[], startMs: number, isChild = false): Step {
    return { number: ++this.steps, type, args, startMs, isChild, request: readRequest(args) };
  }

  /** With an empty outcome, the workflow ended first. The step counts all the same, since it may have run. */
  end(step: Step, outcome: Outcome, endMs: number): void {
    const { type, args, startMs, request } = step;
    const times = { startMs, endMs };
    if (step.isChild) {
      this.attribute(step, outcome, endMs);
      return;
    }

    const error = outcome.failure && failureText(outcome.failure);
    const recording = this.read?.({ type, args, result: outcome.result, error });
    if (recording !== undefined) {
      this.addRecording(recording, step, outcome, endMs);
      return;
    }

    const reply = readReply(outcome.result);
    if (reply === undefined && !request.isCertain) {
      if (this.attribute(step, outcome, endMs) || LISTS_TOOLS.test(type)) return;
      this.toolCalls.push({ ...times, source: 'activity', name: type, arguments: args[0], ran: outcome });
      return;
    }
    this.modelTypes.add(type);
    this.takeResults(request.messages);
    if (reply === undefined && outcome.result !== undefined) throw new UnknownReply(type);
    // A call that the workflow gave up on may end long after those that followed it.
    if (reply === undefined && step.number < this.conversationStep) return;
    this.conversationStep = step.number;
    this.conversation = reply === undefined ? request.messages : [...request.messages, reply.message];
    if (reply === undefined) return;
    this.modelCalls.push({ ...times, model: reply.model ?? request.model, usage: reply.usage });
    for (const call of reply.message.calls) this.ask(call, 'model', endMs);
    // A provider's own tools have their results in the same reply.
    this.takeResults([reply.message]);
  }

  /** Whether this is a failed call of an activity that otherwise gives a model's replies. */
  isModelActivity({ source, name = '' }: TimedCall): boolean {
    return source === 'activity' && this.modelTypes.has(name);
  }

  /** The conversation as the model last saw it, with its reply. */
  get messages(): TraceMessage[] {
    return this.conversation.flatMap(({ role, text, calls, results }) => {
      if (role === 'tool') return results.map(({ result }) => ({ role, content: withoutMedia(asText(result)) }));
      const lines = [text, ...calls.map(callLine)];
      const content = withoutMedia(lines.filter(Boolean).join('\n'));
      return content === '' ? [] : [{ role, content }];
    });
  }

  /** The text of the last message in that role, if a model was called after that many steps. */
  lastSaid(role: 'user' | 'assistant', afterSteps = 0): string | undefined {
    if (this.conversationStep <= afterSteps) return undefined;
    const message =
      role === 'user' ? this.conversation.findLast((each) => each.role === role) : this.conversation.at(-1);
    return (message?.role === role && message.text) || undefined;
  }

  private ask({ result, ...call }: Call, source: TimedCall['source'], atMs: number): void {
    const asked = { ...call, source, told: result, startMs: atMs, endMs: atMs };
    this.toolCalls.push(asked);
    if (result === undefined) this.open.add(asked);
  }

  private addRecording(
    { usage, cost, model, toolCalls = [], documents }: Recording,
    step: Step,
    outcome: Outcome,
    endMs: number,
  ): void {
    const isModelCall = (usage ?? cost ?? model) !== undefined;
    if (documents !== undefined) this.documents = [...(this.documents ?? []), ...documents];
    if (isModelCall) {
      this.modelTypes.add(step.type);
      this.modelCalls.push({ startMs: step.startMs, endMs, usage, cost, model });
      this.takeResults(step.request.messages);
      if (step.request.messages.length > 0)
        [this.conversation, this.conversationStep] = [step.request.messages, step.number];
    }
    for (const call of toolCalls) {
      const asked = isModelCall ? undefined : [...this.open].find(({ name, ran }) => name === call.name && !ran);
      if (asked === undefined) this.ask(call, isModelCall ? 'model' : 'read', endMs);
      else Object.assign(asked, { arguments: call.arguments ?? asked.arguments, told: call.result, ran: outcome });
    }
  }

  /** Ids may repeat or be absent, so of several calls that look alike, the latest takes the latest result. */
  private takeResults(messages: Message[]): void {
    if (this.open.size === 0) return;
    const answered = pairResults(messages);
    for (const call of [...this.open].reverse()) {
      const isLike = ({ id, name = call.name }: Call) => name === call.name && (!id || !call.id || id === call.id);
      let place = answered.findLastIndex((each) => isLike(each) && isDeepStrictEqual(each.arguments, call.arguments));
      if (place < 0)
        place = answered.findLastIndex((each) => isLike(each) && each.id !== undefined && each.id === call.id);
      if (place < 0) continue;
      call.told = answered.splice(place, 1)[0]?.result ?? null;
      this.open.delete(call);
    }
  }

  /** Gives a step's outcome to the call that it ran: one of its name, or else the only tool with such arguments. */
  private attribute({ type, args, startMs }: Step, outcome: Outcome, endMs: number): boolean {
    // A tool may catch its activity's failure and try again.
    const waiting = [...this.open].filter((call) => call.startMs <= startMs && (!call.ran || call.ran.failure));
    waiting.sort((a, b) => Number(a.ran !== undefined) - Number(b.ran !== undefined));
    const named = waiting.filter(({ name }) => name === type);
    const fitting = (named.length > 0 ? named : waiting).filter((call) => carries(args, call));
    const call = fitting.every(({ name }) => name === fitting[0]?.name) ? (fitting[0] ?? named[0]) : undefined;
    if (call !== undefined) Object.assign(call, { ran: outcome, endMs });
    return call !== undefined;
  }
}

/** The result of a model's activity, in a shape that is not known. It may hold tool calls, so it cannot be passed over. */
export class UnknownReply extends Error {}

/** The calls in a prompt that have results there, and the results whose calls it leaves out. */
function pairResults(messages: Message[]): Call[] {
  const answered: Call[] = [];
  let asked: Call[] = [];
  for (const { calls, results } of messages) {
    asked.push(...calls);
    for (const { id, result } of results) {
      const call = asked.find((each) => each.id === id);
      asked = asked.filter((each) => each !== call);
      answered.push({ ...call, id, result });
    }
  }
  return answered;
}

/** Whether an activity was given this call's arguments: whole, spread out, or as pydantic-ai and MCP wrap them. */
function carries(args: Json[], { name, arguments: wanted }: Call): boolean {
  const [first] = args;
  const wrapper = objectOf(first);
  const wholes = [
    decoded(first),
    ...(wrapper.name === name ? [wrapper.tool_args, wrapper.input, wrapper.arguments] : []),
  ];
  if (first === undefined || wholes.some((whole) => isDeepStrictEqual(whole, wanted))) return first !== undefined;
  const values = Object.values(objectOf(wanted));
  return args.every((arg) => values.some((value) => isDeepStrictEqual(value, arg)));
}

/** What the model was told goes first, unless the activity knows better: prompts lose a failure's cause, and print objects. */
export function resultOf({ told, ran }: TimedCall): Json | undefined {
  if (ran?.failure !== undefined && (told === undefined || /error|fail|timed out/i.test(asText(told))))
    return { error: failureText(ran.failure) };
  return told === undefined || isPythonRepr(told) ? (ran?.result ?? told) : told;
}
