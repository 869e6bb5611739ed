import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { project, ROOT } from '../support/project';

test('the examples of an agent, retrieval, classes and an image pass with no key', async () => {
  const files = ['agent/refunds', 'rag/handbook', 'classification/tickets', 'image/orientation'];
  const { code, stdout, stderr } = await project().cli([
    'run',
    ...files.map((file) => join(ROOT, 'examples', `${file}.eval.ts`)),
  ]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^tool-calls-match .* 2 of 2 .*\ntool-calls +1\.5 /m);
  expect(stdout).toMatch(/^recall .* 4 of 4 .*\nmrr +0\.875 .*\ncontains .* 3 of 4 /m);
  expect(stdout).toContain('classification: macro F1 0.806 over 3 classes and 10 rows');
  expect(stdout).toMatch(/^choice .* 2 of 2 /m);
});
