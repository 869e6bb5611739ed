import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe } from '@jest/globals';

const shared = resolve(__dirname, '../../../shared');
const samples = resolve(shared, 'samples');

export const samplePath = (name) => resolve(samples, name);

/** `describe` when the requirement is met. Otherwise it skips the block and says why. */
export function skipUnless(met, missing) {
  return (title, body) => {
    if (met) return describe(title, body);
    process.stderr.write(`SKIPPED "${title}": ${missing}\n`);
    describe.skip(title, body);
  };
}

/** For a block that needs a program. CI installs them all, so there a missing one fails. */
export function describeIf(installed, missing) {
  if (!installed && process.env.EVALS_TEST_NO_SKIPS) throw new Error(`Nothing may be skipped, but ${missing}`);
  return skipUnless(installed, missing);
}

/** CI cannot install the samples, so it may skip them, but only where there is no ../shared at all. */
export const describeWithSamples = (title, body) =>
  (existsSync(shared) ? describeIf : skipUnless)(existsSync(samples), 'there is no ../shared/samples folder')(
    title,
    body,
  );
