// Reads the store by plain SQL, so that the checks do not lean on the code that they check.
const { Store } = require('../dist/store/store');
const { serialIn } = require('./provider');
const { query } = require('./support');

/** Has the database itself note each success that a slot ever held, and when that was committed. */
async function watchWrites({ url, stop, start }) {
  await query(url, 'alter system set track_commit_timestamp = on');
  await stop();
  await start();
  await (await Store.open('default', url)).close();
  await query(
    url,
    `create table soak_writes (ref text, idx integer, slot text, state text, reply text);
    create function note_write() returns trigger language plpgsql as $$ begin
      insert into soak_writes values (new.ref, new.idx, new.slot, new.state,
        coalesce(new.payload::json ->> 'value', new.payload::json ->> 'reason'));
      return null;
    end $$;
    create trigger inserted after insert on results for each row when (new.state = 'done') execute function note_write();
    create trigger updated after update on results for each row when ('done' in (old.state, new.state))
      execute function note_write()`,
  );
}

/** A run's rows by `id/trial`. Each has the writes to each stage's slot in their order, and what each account spent. */
async function readRows(url, runId) {
  const ofRun = `ref = (select ref from runs where id = '${runId}')`;
  const [names, writes, accounts] = await Promise.all([
    query(
      url,
      `select concat(data::json ->> 'id', '/', data::json ->> 'trial') as name from run_rows where ${ofRun} order by idx`,
    ),
    query(
      url,
      `select idx, state, reply, extract(epoch from pg_xact_commit_timestamp(xmin))::float8 * 1000 as at,
        case when slot = 'task' then 'answer' when slot like 'score:%' then 'judge' else 'plan' end as stage
      from soak_writes where ${ofRun} and slot not like '% receipt:%' order by at`,
    ),
    query(
      url,
      `select idx, case when slot like 'score:%' then 'judge' else 'task' end as account,
        sum(input_tokens)::float8 as "inputTokens", sum(output_tokens)::float8 as "outputTokens",
        sum(calls_made)::float8 as calls, coalesce(sum(usd), 0) as usd
      from results where ${ofRun} group by 1, 2`,
    ),
  ]);
  const rows = names.map(({ name }) => ({ name, writes: { plan: [], answer: [], judge: [] }, spent: {} }));
  for (const { idx, stage, state, reply, at } of writes)
    rows[idx].writes[stage].push({ state, serial: serialIn(reply), at });
  for (const { idx, account, ...spent } of accounts) rows[idx].spent[account] = spent;
  return rows;
}

module.exports = { readRows, watchWrites };
