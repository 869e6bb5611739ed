import { createRequire } from 'node:module';

/** Loads a heavy library on first use, to keep start-up short. `import()` would fail inside a user's Jest. */
export const load: (name: string) => unknown = createRequire(__filename);
