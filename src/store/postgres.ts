import { type Dialect, PostgresDialect, type PostgresPoolClient } from 'kysely';
import type { PoolClient } from 'pg';
import { messageOf } from '../errors/errors';
import { isRecord } from '../text/json';
import { markStoreError, storeDamaged, storeLost } from './store-errors';

const NO_SUCH_DATABASE = '3D000';
const NO_SUCH_SCHEMA = '3F000';
const NO_SUCH_TABLE = '42P01';
const READ_ONLY = '25006';
const DAMAGED = /^XX00[12]$/;
/** Node's codes for a certificate that no known authority signed, or that names another host. */
const UNTRUSTED = /SELF_SIGNED_CERT|^UNABLE_TO_(VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)|^ERR_TLS_CERT_ALTNAME_INVALID$/;

const codeOf = (error: unknown): string => (isRecord(error) && typeof error.code === 'string' ? error.code : '');

export async function postgres(url: string): Promise<Dialect> {
  const pg = await import('pg');
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    connectionTimeoutMillis: 10_000,
    query_timeout: 120_000,
    keepAlive: true,
  });
  // A lost connection also fails the query that uses it, and is handled there. Unheard, these events end the process.
  pool.on('error', markStoreError);
  pool.on('connect', (client) => client.on('error', markStoreError));

  let hasConnected = false;
  async function connect(): Promise<PostgresPoolClient> {
    try {
      const client = await pool.connect();
      hasConnected = true;
      return forKysely(client, url);
    } catch (error) {
      const failure = hasConnected ? explain(error, url) : error;
      markStoreError(failure);
      throw failure;
    }
  }
  return new PostgresDialect({ pool: { connect, end: () => pool.end() } });
}

function forKysely(client: PoolClient, url: string): PostgresPoolClient {
  // After a failover, a connection to the old primary stays open and read-only. Only a new one finds the new primary.
  let isDemoted = false;
  // After a timeout the server may still be at work, and a rollback or the next user's query would wait behind it.
  let unanswered: Error | undefined;
  async function query(text: string, values: unknown[]) {
    if (unanswered !== undefined) throw unanswered;
    try {
      return await client.query(text, values);
    } catch (error) {
      isDemoted ||= codeOf(error) === READ_ONLY;
      if (!(isRecord(error) && 'severity' in error)) unanswered = error as Error;
      throw explain(error, url);
    }
  }
  return {
    // The other form of `query` takes a cursor, and this dialect is given none.
    query: query as unknown as PostgresPoolClient['query'],
    release: (destroy = false) => client.release(destroy || isDemoted || unanswered !== undefined),
  };
}

/** Names the store in the faults that no retry can mend. */
function explain(error: unknown, url: string): unknown {
  const code = codeOf(error);
  if (code === NO_SUCH_DATABASE || code === NO_SUCH_TABLE) return storeLost(url, `was dropped (${messageOf(error)})`);
  return DAMAGED.test(code) ? storeDamaged(url, messageOf(error)) : error;
}

/** The way out of a failure to open the store, where the driver's message gives none. */
export function adviceOnOpening(error: unknown): string | undefined {
  if (UNTRUSTED.test(codeOf(error))) {
    return (
      "Unlike psql, this driver checks the server's certificate under sslmode=require too. Add " +
      "sslrootcert=FILE with your authority's certificate to the URL, or use sslmode=no-verify to encrypt without the check."
    );
  }
  if (codeOf(error) === NO_SUCH_SCHEMA) return 'Create the schema that search_path names.';
  if (messageOf(error).startsWith('unsupported startup parameter')) {
    return 'PgBouncer does not pass it on. Take it out of the URL, and set it with ALTER ROLE … SET.';
  }
  return undefined;
}
