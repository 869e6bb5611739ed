import { hashJson } from '../text/json';
import type { ToolCall, Trace, TraceMessage } from './trace';

/** A message of the user's, and all that follows until the next. */
interface Turn {
  question: string;
  replies: TraceMessage[];
  /** Of a turn that has a trace of its own: the question as the model saw it, which may be a filled template. */
  prompt?: string;
}

type Exchange = Pick<Trace, 'input' | 'output' | 'messages' | 'toolCalls'>;

/**
 * Merges the traces of a session, taken in order, into one conversation.
 *
 * A trace holds its own turn, after all, some or none of the earlier ones. Its own turn is new even if the user has said
 * the same before. Of the earlier ones, only those are new that no trace has told of.
 */
export class Transcript {
  private system: TraceMessage[] = [];
  private greeting: TraceMessage[] = [];
  private readonly turns: Turn[] = [];
  readonly toolCalls: ToolCall[] = [];
  /** Where the latest turn's calls begin. */
  private firstCall = 0;
  /** Whether the latest trace ended by asking for a tool. */
  private awaitsTool = false;

  get messages(): TraceMessage[] {
    const turns = this.turns.flatMap(({ question, replies }) => [{ role: 'user', content: question }, ...replies]);
    return [...this.system, ...this.greeting, ...turns];
  }

  add(trace: Exchange): void {
    const { opening, history, own } = split(trace);
    const [turn, ...later] = own;
    if (turn === undefined) {
      this.addUnasked(trace);
      return;
    }

    const system = opening.filter(({ role }) => role === 'system');
    if (system.length > 0) this.system = system;
    if (this.turns.length === 0) this.greeting = opening.filter(({ role }) => role !== 'system');

    const missed = this.unknownEndOf(history);
    const latest = this.turns.at(-1);
    const isSameQuestion = missed.length === 0 && latest?.question === turn.question;
    if (isSameQuestion && this.awaitsTool && turn.replies.some(({ role }) => role === 'tool')) {
      // Without a span around them, each model call of an agent's loop is a trace that repeats the calls before it.
      latest.replies = turn.replies;
      this.mergeCalls(trace.toolCalls);
    } else {
      if (isSameQuestion && this.stopsBeforeLatest(history)) {
        // The application has retried, or made another answer.
        const given = new Set(latest.replies.map(({ content }) => content));
        latest.replies.push(...turn.replies.filter(({ content }) => !given.has(content)));
      } else {
        this.turns.push(...missed, turn);
      }
      this.firstCall = this.toolCalls.length;
      this.toolCalls.push(...trace.toolCalls);
    }
    this.turns.push(...later);
    this.awaitsTool = trace.toolCalls.some(({ result }) => result === undefined);
  }

  /** A trace with no message of the user's, such as that of a tool alone, belongs to the latest turn. */
  private addUnasked({ output, toolCalls }: Exchange): void {
    if (output !== null) (this.turns.at(-1)?.replies ?? this.greeting).push({ role: 'assistant', content: output });
    const answered = toolCalls.filter((call) => {
      const asked = this.toolCalls.findIndex(
        (other, at) => at >= this.firstCall && other.result === undefined && keyOf(other) === keyOf(call),
      );
      if (asked >= 0) this.toolCalls[asked] = call;
      return asked < 0;
    });
    this.toolCalls.push(...answered);
  }

  private mergeCalls(calls: ToolCall[]): void {
    const known = this.toolCalls.splice(this.firstCall);
    const keys: (string | undefined)[] = known.map(keyOf);
    for (const call of calls) {
      const at = keys.indexOf(keyOf(call));
      if (at < 0) known.push(call);
      else [known[at], keys[at]] = [{ ...known[at], ...call, result: call.result ?? known[at]?.result }, undefined];
    }
    this.toolCalls.push(...known);
  }

  /** The turns after the last that can be matched, in order, with one that is known. */
  private unknownEndOf(history: Turn[]): Turn[] {
    let [next, firstUnknown] = [0, 0];
    for (const [position, told] of history.entries()) {
      let at = next;
      while (at < this.turns.length && !isRetold(this.turns[at], told)) at++;
      if (at < this.turns.length) [next, firstUnknown] = [at + 1, position + 1];
    }
    return history.slice(firstUnknown);
  }

  /** Examples in a prompt also look like a history that stands still, so the turn before must be a real one. */
  private stopsBeforeLatest(history: Turn[]): boolean {
    const [told, before, latest] = [history.at(-1), this.turns.at(-2), this.turns.at(-1)];
    return told !== undefined && before?.prompt !== undefined && isRetold(before, told) && !isRetold(latest, told);
  }
}

const keyOf = (call: ToolCall): string => hashJson([call.name, call.arguments ?? null]);

/** Replies are not compared, since applications trim and rewrite them, unless the question was only seen in a template. */
function isRetold(known: Turn | undefined, told: Turn): boolean {
  if (known === undefined) return false;
  if (told.question === known.question || told.question === known.prompt) return true;
  return told.replies.at(-1)?.content === known.replies.at(-1)?.content && known.question.includes(told.question);
}

/** Parts a trace's messages into those before the user's first, the earlier turns, and its own. */
function split({ input, output, messages }: Exchange) {
  const opening: TraceMessage[] = [];
  const turns: Turn[] = [];
  for (const message of messages) {
    if (message.role === 'user') turns.push({ question: message.content, replies: [] });
    else (turns.at(-1)?.replies ?? opening).push(message);
  }
  if (input === null) return { opening, history: [], own: [] };

  // After a tool call, an agent may prompt itself in the user's name.
  const asked = turns.at(-1)?.question.includes(input) ? -1 : turns.findLastIndex(({ question }) => question === input);
  const [first = { question: input, replies: [] }, ...later] = turns.splice(asked);
  const own = [{ question: input, prompt: first.question, replies: first.replies }, ...later];
  // The user saw the trace's output, which need not be what its model said.
  const { replies } = later.at(-1) ?? first;
  if (output !== null && replies.at(-1)?.role === 'assistant') replies.pop();
  if (output !== null) replies.push({ role: 'assistant', content: output });
  return { opening, history: turns, own };
}
