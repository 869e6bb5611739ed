import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe } from '@jest/globals';

const samples = resolve(__dirname, '../../../shared/samples');

export const samplePath = (name) => resolve(samples, name);

/** `describe` when the requirement is met. Otherwise it skips the block and says why. */
export function describeIf(met, missing) {
  return (title, body) => {
    if (met) return describe(title, body);
    process.stderr.write(`SKIPPED "${title}": ${missing}\n`);
    describe.skip(title, body);
  };
}

export const describeWithSamples = describeIf(existsSync(samples), 'there is no ../shared/samples folder');
