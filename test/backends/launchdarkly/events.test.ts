import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { contains, exactMatch, numericMatch } from '../../../src';
import { criterionEvent, generationEvent } from '../../../src/backends/launchdarkly/events';
import { ingest } from './stand-in/ingest';

const envelope = (row, dataset?) => ({
  projectKey: 'proj',
  run: { id: 'run-1', evaluation: { id: 'eval-1', key: 'qa', version: 1 }, dataset },
  row: { id: 'r', index: 1, output: null, ...row },
  emittedAt: 0,
});

test("the hashes are those of the contract's vectors", () => {
  const complete = generationEvent(
    envelope({ output: 'café 東京 😀', usage: { inputTokens: 1, outputTokens: 2 } }),
  ).data;
  const hosted = envelope({ id: '1', index: 0 }, { id: 'ds-1', eventKey: 'faq' });
  expect([
    complete.eventId,
    criterionEvent(hosted, { name: 'exact', status: 'passed', score: 1 }).data.eventId,
    complete.contentHash,
    generationEvent(envelope({ error: 'boom' })).data.contentHash,
  ]).toEqual([
    'c8c1bc7d6ea3f69748037db8acbb329b7f833f89ae63a2c255764995f35a8034',
    '6b0d3570c397c0454eae44c0a9040ae5df692fa457e8ffb6ae5d8574c41eb6c0',
    'c413938130f9e5d632edbd07d529139b942e1c43c62fe3fb9ae09552dc7e7f71',
    '04e26552bf66f7afa68ba6307c9f9c162abd2bbd963cb7e42d9dcea337152848',
  ]);
});

test.each([
  [exactMatch(), 'about 77'],
  [exactMatch(), { total: 77 }],
  [contains(), ['77', '3']],
  [numericMatch(), 'It is 77.'],
])("a built-in scorer's reason does not give away the expected output (%#)", async (scorer, expectedOutput) => {
  const row = { output: '3', expectedOutput };
  const verdict = await scorer(row);
  expect(verdict.reason).toContain('77');
  const { reason } = criterionEvent(envelope(row), { name: scorer.name, status: 'failed', ...verdict }).data;
  expect(reason).toMatch(/^(Expected \[expected output], got "?3"?|The output does not contain \[expected output])\.$/);
});

test('ingest drops no event, whatever the output, the verdict and the clock', () => {
  const timed = {
    startedAt: fc.integer({ min: 0, max: 2e12 }),
    latencyMs: fc.double({ min: -1e4, max: 1e7, noNaN: true }),
  };
  const text = fc.string({ unit: 'binary' });
  const row = fc.oneof(
    fc.record({ ...timed, output: fc.jsonValue({ stringUnit: 'binary' }) }),
    fc.record({ ...timed, error: text }),
  );
  const result = fc.oneof(
    fc.record({ ...timed, status: fc.constant('passed'), score: fc.double({ min: 0, max: 1, noNaN: true }) }),
    fc.record({ ...timed, status: fc.constant('skipped'), reason: text }),
    fc.record({ ...timed, status: fc.constant('error'), error: text }),
  );
  const judge = fc.option(fc.record({ variationKey: text, lowerIsBetter: fc.boolean() }), { nil: undefined });
  const context = { kind: 'evaluation', key: 'run-1', projectKey: 'proj', evaluationId: 'eval-1' };

  const property = fc.property(row, result, judge, (row, result, judge) => {
    const criteria = [{ criterionType: 'c', kind: judge ? 'judge' : 'scorer' }];
    const run = {
      id: 'run-1',
      evaluationId: 'eval-1',
      evaluationVersion: 1,
      criteria,
      rows: new Set([1]),
      events: new Map(),
    };
    for (const event of [
      generationEvent(envelope(row)),
      criterionEvent(envelope(row), { name: 'c', ...result }, judge),
    ]) {
      expect(ingest(run, { ...JSON.parse(JSON.stringify(event)), metricValue: 1 }, context)).toBeUndefined();
    }
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});
