import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Store } from '../../src/store/store';
import { project, ROOT, withoutProgress } from '../support/project';

test('the examples of an agent, retrieval, classes and an image pass with no key', async () => {
  const files = ['support-agent/chat', 'rag/handbook', 'classification/tickets', 'image/orientation'];
  const { code, stdout, stderr } = await project().cli([
    'run',
    ...files.map((file) => join(ROOT, 'examples', `${file}.eval.ts`)),
  ]);
  expect([code, withoutProgress(stderr)]).toEqual([0, '']);
  expect(stdout).toMatch(/^tool-calls-match .* 2 of 2 .*\nremembers .* 2 of 2 .*\ntool-calls +1\.5 /m);
  expect(stdout).toMatch(/^recall .* 4 of 4 .*\nmrr +0\.875 .*\ncontains .* 3 of 4 /m);
  expect(stdout).toContain('classification: macro F1 0.806 over 3 classes and 10 rows');
  expect(stdout).toMatch(/^choice .* 2 of 2 /m);
});

test('the support agent passes offline with a fake refund, and the same scorers find its flaw in production', async () => {
  const example = (name) => join(ROOT, 'examples/support-agent', name);
  const app = project();
  const offline = await app.call(['run', example('support.eval.ts')]);
  expect(offline).toMatchObject({ code: 0, stdout: expect.stringMatching(/^refunds-only-delivered .* 3 of 3 /m) });
  expect(offline.stdout).not.toContain('Paid back');

  const from = new Date().toISOString();
  const jiti = join(ROOT, 'node_modules/.bin/jiti');
  expect((await app.start([example('production.ts')], {}, jiti).ended).stdout).toContain('Paid back order B9.');
  const live = await app.call(['monitor', 'run', example('support.monitor.ts'), '--from', from, '--to', 'now']);
  expect(live).toMatchObject({ code: 1, stdout: expect.stringMatching(/^refunds-only-delivered .* 3 of 4 /m) });
  expect(live.stdout).toContain('It refunded {"order":"B9"}');
});

test('the example of stand-in models finds the best one, and what it costs', async () => {
  const file = join(ROOT, 'examples/models/orders.eval.ts');
  const { code, stdout } = await project().call(['run', file, '--matrix', 'model=small,large', '--limit', '20']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^model=small +0\.55 .* \$0\.0167 .* 0\nmodel=large +★ 0\.9 .* \$0\.54 /m);
});

const example = (name) => readFileSync(join(ROOT, 'examples/judge', name), 'utf8');

test('the example of a judge is found too lenient, and is improved from its bundle with no other judge paid again', async () => {
  // A second judge, which is not edited, tells of every call that it gets.
  const source = example('quotes.eval.ts').replace(
    'scorers: [',
    `scorers: [judge('other', { rubric: 'Any.', minPassRate: 0, model: { ...model, generate: (request) => (process.stderr.write('paid'), model.generate(request)) } }), `,
  );
  const scorer = ['--scorer', 'good-quote'];
  const first = project({ 'quotes.eval.ts': source, 'a.csv': example('made-up-annotations.csv') });
  expect((await first.call(['run', 'quotes.eval.ts', '--id', 'annotated'])).stderr).toContain('paid');
  const store = await Store.open('default', join(first.folder, '.evals/evals.db'));
  const { spec } = await store.runs.get('annotated').finally(() => store.close());
  expect(spec.rubrics['good-quote']).toBe('The answer gives the customer a total.');
  expect(JSON.stringify(spec.config)).not.toContain('gives the customer');
  const sheet = await first.call(['annotate', 'annotated', ...scorer, '--sample', '2']);
  expect(sheet.stdout).toMatch(/^"id",.*\n"order-77",.*\n"order-102",.*\n$/);
  await first.call(['annotate', 'annotated', 'a.csv', ...scorer, '--random']);
  const { code, stdout } = await first.call(['calibrate', 'annotated', ...scorer]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Judge's pass rate +81\.3% .*\nCorrected pass rate +63\.7% +53\.1% to 75\.1% /m);
  expect(stdout).toContain('The judge is too lenient');
  const bundle = (await first.call(['report', 'annotated', 'out', '--json'])).json[0].outputDir;

  const second = project({ 'quotes.eval.ts': source.replace('the customer a total', 'the expected total') });
  const before = await second.call(['calibrate', bundle, ...scorer, '--min-kappa', '0.8', '--json']);
  expect(before.code).toBe(1);
  expect(before.json).toEqual([
    {
      scorer: 'good-quote',
      annotated: 60,
      confusion: { tp: 38, fn: 1, fp: 12, tn: 9 },
      tpr: 38 / 39,
      tnr: 9 / 21,
      kappa: expect.closeTo(0.458, 3),
      judgeRate: 122 / 150,
      corrected: {
        method: 'stratified',
        rate: expect.closeTo(0.637, 3),
        ci95: [0.531, 0.751].map((end) => expect.closeTo(end, 3)),
      },
    },
  ]);

  const rescore = await second.call(['rescore', bundle, '--file', 'quotes.eval.ts', '--report', 'out']);
  expect(rescore.stderr).not.toContain('paid');
  const after = await second.call(['calibrate', 'quotes@latest', ...scorer, '--min-kappa', '0.8']);
  expect(after).toMatchObject({ code: 0, stdout: expect.stringContaining('The judge agrees well with people') });
  const outputsIdOf = (dir) => JSON.parse(readFileSync(join(dir, 'run.json'), 'utf8')).outputsId;
  expect(outputsIdOf(join(second.folder, 'out'))).toBe(outputsIdOf(bundle));
});
