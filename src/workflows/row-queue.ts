import { type Range, SPAN_MS } from '../steps/contracts';
import { countRows, type PassState, withRange } from './pass-state';
import { beginProbe, MAX_WAITING_ROWS } from './waits';

/** Up to this many rows, each has its own activity. */
const SMALL_RUN = 200;
/** A shorter span would spend more time on its activity than on its rows. */
const SHORTEST_SPAN_MS = 250;
const PAGE_AT_EVENTS = 4000;
const MAX_EVENTS = 9800;
/** The most that one job adds to history: a timer or a signal, an activity, and a workflow task after each. */
const EVENTS_PER_JOB = 11;

/** One row or one span in progress. Each takes one of the run's `concurrency` places. */
export type Job = RowJob | SpanJob;

export interface RowJob {
  startedAt: number;
  index: number;
  /** It sleeps until then. */
  notBefore?: number;
  /** What the pass has counted of the row's tokens already. */
  countedTokens?: number;
}

export interface SpanJob {
  startedAt: number;
  /** The rows that it still holds. */
  span: Range;
  tokenAllowance?: number;
}

export interface HistorySize {
  historyLength: number;
  continueAsNewSuggested: boolean;
}

/** Decides which rows start, and when. It makes no workflow call, but replay depends on each of its decisions. */
export class RowQueue {
  readonly jobs = new Set<Job>();
  private isPaging = false;
  private hasStarted = false;
  /** How long jobs take of late. */
  private jobMs = SPAN_MS;

  constructor(private readonly pass: PassState) {}

  hasWork(): boolean {
    const { halted, todo, singles, waiting = [] } = this.pass;
    return halted === undefined && todo.length + singles.length + waiting.length > 0;
  }

  /** When the next job may start, which can be now. Gives nothing if none can before another job or the segment ends. */
  nextStartAt(now: number, history: HistorySize): number | undefined {
    const { settings, singles, waiting = [], pause } = this.pass;
    if (!this.hasWork() || this.jobs.size >= settings.concurrency || this.tokensLeft() <= 0) return undefined;
    if (!this.fitsInSegment(now, history)) return undefined;
    if (singles.length > 0) return now;
    return Math.max(this.mayStartNewRow() ? now : (waiting[0]?.at ?? now), pause?.until ?? now);
  }

  start(now: number): Job {
    const job = this.choose(now);
    this.jobs.add(job);
    this.hasStarted = true;
    return job;
  }

  end(job: Job, now: number): void {
    this.jobs.delete(job);
    this.jobMs += (now - job.startedAt - this.jobMs) / 10;
  }

  /** Takes back the rows that a span will not start, from `next` on. */
  release(from: number, next: number): void {
    const span = this.spans().find((job) => job.span.from === from)?.span;
    if (span === undefined || next <= span.from || next >= span.to) return;
    this.pass.todo = withRange(this.pass.todo, { from: next, to: span.to });
    span.to = next;
  }

  /** A dead span's first row gets its own activity, with its bounded attempts. So even spans that always die end. */
  requeue({ from, to }: Range): void {
    this.pass.singles.push({ index: from, at: 0 });
    this.pass.todo = withRange(this.pass.todo, { from: from + 1, to });
  }

  private fitsInSegment(now: number, { historyLength, continueAsNewSuggested }: HistorySize): boolean {
    // A segment ends only when all its activities have, so it does not choose to end while a slow row is open.
    const isSlow = ({ startedAt }: Job): boolean => now - startedAt > 3 * Math.max(this.jobMs, SPAN_MS);
    const isLong = this.hasStarted && (continueAsNewSuggested || historyLength > PAGE_AT_EVENTS);
    this.isPaging ||= isLong && ![...this.jobs].some(isSlow);
    return !this.isPaging && historyLength + (this.jobs.size + 1) * EVENTS_PER_JOB < MAX_EVENTS;
  }

  private tokensLeft(): number {
    const { settings, tokens } = this.pass;
    if (settings.tokenBudget === undefined) return Infinity;
    return this.spans().reduce((left, { tokenAllowance = 0 }) => left - tokenAllowance, settings.tokenBudget - tokens);
  }

  private mayStartNewRow(): boolean {
    const { todo, waiting = [] } = this.pass;
    return todo.length > 0 && waiting.length < MAX_WAITING_ROWS;
  }

  private choose(startedAt: number): Job {
    const { total, settings, singles, waiting = [] } = this.pass;
    const single = singles.shift();
    if (single !== undefined) return { startedAt, index: single.index, notBefore: single.at };

    // Neighbours often fail alike, so every other probe is the row that is farthest from those that wait.
    const probe = beginProbe(this.pass, startedAt);
    if (probe !== undefined && probe % 2 === 0 && this.mayStartNewRow()) return { startedAt, index: this.takeLast() };

    const due = (waiting[0]?.at ?? Infinity) <= startedAt ? waiting.shift() : undefined;
    if (due !== undefined) return { startedAt, index: due.index, countedTokens: due.tokens };
    if (total <= SMALL_RUN || settings.batchSize === 1) return { startedAt, index: this.take(1).from };

    const tokenAllowance = settings.tokenBudget && Math.ceil(this.tokensLeft() / settings.concurrency);
    return { startedAt, span: this.take(this.spanRows(startedAt)), tokenAllowance };
  }

  private take(rows: number): Range {
    const { from, to } = this.pass.todo.shift() ?? { from: 0, to: 0 };
    const end = Math.min(from + rows, to);
    if (end < to) this.pass.todo.unshift({ from: end, to });
    return { from, to: end };
  }

  private takeLast(): number {
    const { from, to } = this.pass.todo.pop() ?? { from: 0, to: 1 };
    this.pass.todo = withRange(this.pass.todo, { from, to: to - 1 });
    return to - 1;
  }

  /** A fair share of the unfinished rows, so that all spans end together. A span gives back what it has no time for. */
  private spanRows(now: number): number {
    const { rowMs = Infinity, todo, settings } = this.pass;
    const rowsIn = (millis: number): number => millis / Math.max(rowMs, 1);
    let unfinished = countRows(todo);
    for (const { span, startedAt } of this.spans())
      unfinished += Math.max(0, span.to - span.from - rowsIn(now - startedAt));
    const share = Math.max(unfinished / settings.concurrency, rowsIn(SHORTEST_SPAN_MS));
    // Slow rows would outlast their span, which would then need a signal to give the others back.
    const areSlow = rowMs > SPAN_MS / 2 && rowMs !== Infinity;
    return Math.ceil(Math.min(share, settings.batchSize, areSlow ? rowsIn(SPAN_MS) : Infinity));
  }

  private spans(): SpanJob[] {
    return [...this.jobs].filter((job) => 'span' in job).filter(({ span }) => span.to > span.from);
  }
}
