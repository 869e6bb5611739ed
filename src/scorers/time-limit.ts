import { once } from 'node:events';
import { type Context, createContext, Script } from 'node:vm';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { evalsError } from '../errors/errors';
import { isRecord } from '../text/json';

const TIMED_OUT = 'ERR_SCRIPT_EXECUTION_TIMEOUT';
const callWork = new Script('work()');
let context: Context | undefined;

/** Runs synchronous work, which no signal can stop, and gives `undefined` if it had to be cut short. */
function tryWithin<Value>(timeout: number, work: () => Value): Value | undefined {
  context ??= createContext();
  context.work = work;
  try {
    return callWork.runInContext(context, { timeout }) as Value;
  } catch (error) {
    if (isRecord(error) && error.code === TIMED_OUT) return undefined;
    throw error;
  } finally {
    context.work = undefined;
  }
}

const WORK_LIMIT_MS = 5000;

/** For work whose time the size of its input does not tell. `what` opens the error's message. */
export function withTimeLimit<Value extends object>(what: string, work: () => Value): Value {
  const value = tryWithin(WORK_LIMIT_MS, work);
  if (value === undefined) throw evalsError('ScorerTooSlow', `${what} took longer than the limit of 5 s.`);
  return value;
}

/** Nearly every search ends within this, which spares it the start of a thread. */
const QUICK_SEARCH_MS = 20;
const SEARCH_LIMIT_MS = 1000;
/** The thread keeps the time itself, so neither its start nor a busy main thread counts against the search. */
const SEARCH_IN_THREAD = `
  const { parentPort, workerData } = require('node:worker_threads');
  try {
    const options = { timeout: ${SEARCH_LIMIT_MS} };
    parentPort.postMessage(require('node:vm').runInNewContext('text.search(pattern) >= 0', workerData, options));
  } catch (error) {
    if (error.code !== '${TIMED_OUT}') throw error;
    parentPort.postMessage(null);
  }`;

/** Slow searches queue, so that a run full of them starts only a few threads at a time. */
const inQueue = pLimit(4);

/** Whether the pattern matches. A search that backtracks without end is an error, and other rows go on meanwhile. */
export async function matchesInTime(pattern: RegExp, text: string, signal: AbortSignal): Promise<boolean> {
  // Unlike `test`, `search` carries no position from one row to the next when the pattern has the g flag.
  const found = tryWithin(QUICK_SEARCH_MS, () => text.search(pattern) >= 0);
  if (found !== undefined) return found;
  return inQueue(() => searchInThread(pattern, text, signal));
}

async function searchInThread(pattern: RegExp, text: string, signal: AbortSignal): Promise<boolean> {
  signal.throwIfAborted();
  const thread = new Worker(SEARCH_IN_THREAD, { eval: true, execArgv: [], workerData: { text, pattern } });
  try {
    const [found] = (await once(thread, 'message', { signal })) as [boolean | null];
    if (found !== null) return found;
  } finally {
    await thread.terminate();
  }
  throw evalsError(
    'ScorerTooSlow',
    `regex gave up on ${String(pattern)} after 1 s. A repetition inside another, as in (\\w+\\s?)+, can backtrack without end.`,
  );
}
