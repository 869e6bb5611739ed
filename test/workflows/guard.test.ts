import { describe, expect, test } from '@jest/globals';
import { guard } from '../../src/workflows/guard';

function verdict(rows, { settings = { minPersistedRatio: 0 }, errors = [], ...report } = {}) {
  const summary = { runId: 'r', rows: { total: 10, persisted: 10, pending: 0, error: 0, skipped: 0, ...rows }, errors };
  return guard(summary, { settings, report });
}

describe('the guard', () => {
  test('lets an empty run complete, and one with a single score', () => {
    expect(verdict({ total: 0, persisted: 0 })).toBeUndefined();
    expect(verdict({ persisted: 1, error: 9 })).toBeUndefined();
  });

  test('fails a run with no score, and names the causes', () => {
    const errors = [
      { cause: 'HTTP 401', count: 7 },
      { cause: 'timeout', scorer: 'tone', count: 1 },
    ];
    expect(verdict({ persisted: 0, error: 8, skipped: 2 }, { errors })).toEqual({
      type: 'NoRowsPersisted',
      message:
        'None of the 10 rows got a score. ' +
        'Causes: 7 × HTTP 401 in the task, 1 × timeout in tone, 2 × skipped for lack of evidence. ' +
        'For the full text, run "temporal-evals show r".',
    });
    expect(verdict({ total: 1, persisted: 0 }).message).toBe('The only row got no score.');
  });

  test.each([
    [6, 'TooFewRowsPersisted'],
    [7, undefined],
    [8, undefined],
  ])('with a minPersistedRatio of 0.7, %i of 10 rows give %s', (persisted, type) => {
    expect(verdict({ persisted }, { settings: { minPersistedRatio: 0.7 } })?.type).toBe(type);
  });

  test('fails a halted run only if the halt left work undone', () => {
    const halted = { halted: 'of a test', counts: { error: 2 } };
    expect(verdict({ persisted: 8, error: 2 }, halted)).toBeUndefined();
    expect(verdict({ persisted: 7, error: 2, pending: 1 }, halted)).toEqual({
      type: 'RunHalted',
      message: '1 of 10 rows is pending. The run halted because of a test.',
    });
    // The third error is an earlier pass's, which this one did not reach.
    expect(verdict({ persisted: 7, error: 3 }, halted).type).toBe('RunHalted');
  });
});
