const emptyTrace = { messages: [], toolCalls: [], documents: [], model: null, usage: null, latencyMs: 0 };

/** Calls a scorer as a run does. Its `workDir` throws, since reading it would create a folder. */
export function run(scorer, { trace, ...args }) {
  return scorer({
    id: 'row',
    index: 0,
    input: 'question',
    metadata: {},
    params: {},
    signal: new AbortController().signal,
    record() {},
    trace: { ...emptyTrace, ...trace },
    ...args,
    get workDir() {
      throw new Error('workDir was read');
    },
  });
}

export const scoreOf = async (scorer, output, expectedOutput) => (await run(scorer, { output, expectedOutput })).score;

export const skipped = (verdict) => verdict.skipped === true && verdict.reason.length > 0;

/** The fenced blocks of a judge's prompt, by label. */
export const blocksOf = (prompt) =>
  Object.fromEntries(
    [...prompt.matchAll(/<(([\w-]+)-\w{16})>\n(.*?)\n<\/\1>/gs)].map(([, , label, text]) => [label, text]),
  );
