import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect } from '@jest/globals';
import { startModelServer } from '../support/model-server';

const servers = [];
afterEach(() => Promise.all(servers.splice(0).map((server) => server.close())));

/** A model server that closes when the test ends. */
export async function serve(handler) {
  servers.push(await startModelServer(handler));
  return servers.at(-1);
}

export const rejection = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, got ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** A task's context. Pass one's `checkpoints` to the next to make it a later attempt at the same row. */
export function taskContext({ checkpoints = new Map(), ...overrides } = {}) {
  const recordings = [];
  return {
    params: {},
    signal: new AbortController().signal,
    tools: {},
    recordings,
    checkpoints,
    record: (recording) => recordings.push(recording),
    async checkpoint(name, work) {
      if (!checkpoints.has(name)) checkpoints.set(name, JSON.stringify(await work()));
      return JSON.parse(checkpoints.get(name));
    },
    ...overrides,
  };
}

/** Replies in the shapes that providers give, each with the name of its right outcome. */
export const cases = readFileSync(join(__dirname, 'replies.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
export const OUTCOMES = {
  retried: { retryable: true, cause: 'aborted_reply', usage: undefined },
  'error: cut_off_reply': {
    retryable: false,
    cause: 'cut_off_reply',
    message: expect.stringMatching(/end \(.*"repetition"/),
  },
  'error: refusal': { retryable: false, cause: 'refusal' },
  'retried, with that message': { retryable: true, message: expect.stringContaining('The provider went away') },
  'retried and paced': { retryable: true, rateLimited: true },
  "this row's error, not counted toward haltAfter": { retryable: false, shared: false },
  'error that says "Bad schema"': { retryable: false, message: expect.stringMatching(/: Bad schema$/) },
  'retried after 37 s': { retryable: true, rateLimited: true, retryAfterMs: 37_000 },
  'error: quota': { retryable: false, shared: true, cause: 'quota' },
  'error that counts toward haltAfter, like a 401': { retryable: false, shared: true },
  '32 tokens in and 1,103 out': { usage: { inputTokens: 32, outputTokens: 1103, reasoningTokens: 1094 } },
  'the output is "Rome"': { output: 'Rome' },
};
