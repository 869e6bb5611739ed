// Who may pay for a row now. That changes only in `exchange`, which holds the lock on the run's pass.
import { newPass, noteSpending, type Pass } from '../runs/pass';
import type { Database } from './database';
import { databaseNow, nowText } from './leases';
import { type Answer, type Exchange, Ledger } from './ledger';
import { writeResults } from './result-writer';
import { sumCharges } from './spending';
import { execute } from './statements';
import { isSqlite } from './vacuum';

/** PostgreSQL ends the transaction of a holder that has frozen inside it, which would hold up all others. */
const FROZEN_MS = 3000;

export class ClaimStore {
  constructor(private readonly db: Database) {}

  /** Commits results, gives up claims and takes others, in one transaction. It opens the pass if that is new. */
  exchange(request: Exchange): Promise<Answer> {
    return this.db.transaction().execute(async (db) => {
      const { pass, now } = await lockPass(db, request.run);
      for (const { result } of await writeResults(db, request.results ?? [])) noteSpending(pass, result.pass, result);
      const ledger = new Ledger(db, request, pass, now);
      const answer = await ledger.settle();
      pass.revision++;
      await execute(db, 'update passes set state = ? where ref = ?', [JSON.stringify(pass), request.run.ref]);
      return answer;
    });
  }

  /** The run's latest pass. A run from before version 0.3 has none. */
  async pass(ref: string): Promise<Pass | undefined> {
    const stored = await this.db.selectFrom('passes').select('state').where('ref', '=', ref).executeTakeFirst();
    return stored && (JSON.parse(stored.state) as Pass);
  }

  /** Makes the rows that are parked for this thing due now, or one of them. */
  async wake(ref: string, awaited: string, idx?: number): Promise<void> {
    await this.db
      .updateTable('parked_rows')
      .set({ due_ms: databaseNow(this.db) })
      .where((row) => row.and({ ref, awaited, idx }))
      .execute();
  }
}

async function lockPass(db: Database, run: Exchange['run']): Promise<{ pass: Pass; now: number }> {
  const { ref } = run;
  const timeout = isSqlite(db) ? '' : `, set_config('idle_in_transaction_session_timeout', '${FROZEN_MS}', true)`;
  const text = `insert into passes (ref, state) values (?, 'null') on conflict (ref) do update set state = passes.state
    returning state, ${nowText(db)} as now${timeout}`;
  const [{ state, now } = { state: 'null', now: 0 }] = await execute<{ state: string; now: number }>(db, text, [ref]);
  const stored = JSON.parse(state) as Pass | null;
  if (stored !== null && stored.number >= run.pass) return { pass: stored, now };
  // Claims stay, so that no row is paid for while an earlier pass still has a call in flight.
  await db.deleteFrom('parked_rows').where('ref', '=', ref).execute();
  const pass = newPass(run.pass, run.total, await sumCharges(db, ref));
  return { pass: Object.assign(pass, { paidDirectly: stored?.paidDirectly }), now };
}
