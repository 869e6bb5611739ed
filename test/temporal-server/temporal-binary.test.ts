import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, jest, test } from '@jest/globals';
import { temporalBinary } from '../../src/temporal-server/temporal-binary';
import { project } from '../support/project';

afterEach(() => jest.restoreAllMocks());

test.each(['bin', 'Library/bin'])('the command that conda installs in %s is found', async (place) => {
  const { folder } = project();
  // The fifth argument is the prefix.
  const script = `#!/bin/sh\n/bin/mkdir -p "$5/${place}" && echo installed > "$5/${place}/temporal"\n`;
  writeFileSync(join(folder, 'micromamba'), script, { mode: 0o755 });
  jest.replaceProperty(process, 'env', { PATH: folder, XDG_CACHE_HOME: folder });
  jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const binary = await temporalBinary();
  expect(binary).toContain(folder);
  expect(readFileSync(binary, 'utf8')).toBe('installed\n');
});
