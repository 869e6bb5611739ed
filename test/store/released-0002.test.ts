import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Store } from '../../src/store/store';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';
import { describeIf } from '../support/shared';
import { collect } from '../support/wait';
import { readFixture, restorePostgres, restoreSqlite } from './restore';

// scripts/record-fixtures.js shows what version 0.2.0 did to fill these stores.
const FOLDER = '0002-cache-annotations-alerts';
const FILE = 'kept.eval.js';

let hook;
beforeAll(async () => (hook = await startModelServer(() => ({ status: 200 }))));
afterAll(() => hook.close());

const printedOf = (suffix) => readFixture(`${FOLDER}/printed${suffix}.jsonl`).trim().split('\n').map(JSON.parse);

function releasedStore(suffix, restore) {
  async function restored(afterwards = '') {
    const EVALS_DATABASE_URL = await restore(readFixture(`${FOLDER}/store${suffix}.sql`) + afterwards);
    const { folder, call } = project(
      { [FILE]: readFixture(`${FOLDER}/${FILE}`) },
      { EVALS_DATABASE_URL, HOOK_URL: hook.url },
    );
    const ledger = join(folder, 'paid.txt');
    return {
      cli: (command) => call(command.split(' ')),
      paid: () => (existsSync(ledger) ? readFileSync(ledger, 'utf8').trim().split('\n') : []),
    };
  }

  test('has the sessions of its spans', async () => {
    const dump = readFixture(`${FOLDER}/store${suffix}.sql`).replaceAll(
      '"resource":{}',
      '"resource":{"session.id":"s"}',
    );
    const store = await Store.open('default', await restore(dump));
    expect(await collect(store.spans.listBySession(['s']))).toHaveLength(3);
    await store.close();
  });

  test('prints all that its own release printed', async () => {
    const { cli } = await restored();
    for (const { command, printed } of printedOf(suffix)) {
      // 0.2.0 let the interval of a metric such as a length reach under 0.
      for (const { ci95 } of printed.flatMap(({ scorers = [] }) => scorers)) if (ci95) ci95[0] = Math.max(0, ci95[0]);
      expect({ command, printed: (await cli(command)).json }).toMatchObject({ command, printed });
    }
    expect((await cli('calibrate rescored --scorer right --json')).json).toMatchObject([{ annotated: 2 }]);
  });

  test('is continued without paying for anything that it holds', async () => {
    const { cli, paid } = await restored();
    const whole = (total) => [{ status: 'completed', rows: { total, error: 0, pending: 0 } }];
    expect((await cli(`retry trials --file ${FILE} --json`)).json).toMatchObject(whole(8));
    expect(paid()).toEqual(['judge q2', 'judge q2']);

    expect((await cli(`retry killed --file ${FILE} --json`)).json).toMatchObject(whole(4));
    expect(paid().slice(2)).toEqual(['judge q2', 'plan q3', 'answer q3', 'judge q3']);

    // Only the checkpoints are paid for, since the cache has the models' replies.
    expect((await cli(`retry unloaded --file ${FILE} --cache --json`)).json).toMatchObject(whole(4));
    expect(paid().slice(6)).toEqual(['plan q0', 'plan q1', 'plan q2', 'plan q3']);
  });

  test("sends its waiting alert once, and neither scores a monitor's trace again nor brings a forgotten one back", async () => {
    const { cli, paid } = await restored();
    const before = hook.calls.length;
    const window = '--id watched-2026-01-01T02:00:00Z --from 2026-01-01T00:00:00Z --to 2026-01-01T02:00:00Z';
    expect((await cli(`monitor run ${FILE} ${window} --json`)).json).toMatchObject([
      { window: { seen: 4, alreadyScored: 4 } },
    ]);
    expect(paid()).toEqual([]);
    expect(hook.calls.slice(before).map(({ body }) => body.type)).toEqual(['evals.breached']);
  });

  test('forget takes the cached replies of runs that it had deleted, since they may quote any trace', async () => {
    const forgotten = async (afterwards) => (await (await restored(afterwards)).cli('forget --trace 17')).stdout;
    expect(await forgotten()).not.toContain('cached repl');
    expect(await forgotten(`delete from ${suffix && 'public.'}runs;`)).toContain('cached replies');
  });
}

describe('the SQLite store of 0.2.0', () => releasedStore('', restoreSqlite));
describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('the PostgreSQL store of 0.2.0', () =>
  releasedStore('.postgres', restorePostgres),
);

test('a bundle of 0.2.0 opens whole, with its comparison, annotations and evidence', async () => {
  const bundle = join(__dirname, 'fixtures', FOLDER, 'bundle');
  const { folder, call } = project();
  expect((await call(['report', bundle, 'copy'])).stderr).toBe('');
  const [summary, rows] = printedOf('').filter(({ command }) => command.startsWith('show trials'));
  for (const dir of [bundle, join(folder, 'copy')]) {
    expect((await call(['show', dir, '--json'])).json).toMatchObject(summary.printed);
    expect((await call(['show', dir, '--rows', '--json'])).json).toMatchObject(rows.printed);
    expect((await call(['calibrate', dir, '--scorer', 'right', '--json'])).json).toMatchObject([{ annotated: 2 }]);
    expect(readFileSync(join(dir, 'evidence/0/notes.txt'), 'utf8')).toBe('notes on q0');
  }
});
