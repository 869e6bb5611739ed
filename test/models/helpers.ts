import { afterEach } from '@jest/globals';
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
