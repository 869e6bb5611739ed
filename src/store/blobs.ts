import { hash } from 'node:crypto';
import type { Database } from './database';

/** The contents of a run's evidence files, each kept once under its SHA-256. */
export class BlobStore {
  constructor(private readonly db: Database) {}

  async put(ref: string, content: Uint8Array): Promise<string> {
    const sha256 = hash('sha256', content);
    await this.db
      .insertInto('blobs')
      .values({ ref, sha256, content })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return sha256;
  }

  async get(ref: string, sha256: string): Promise<Uint8Array> {
    const blob = await this.db
      .selectFrom('blobs')
      .select('content')
      .where('ref', '=', ref)
      .where('sha256', '=', sha256)
      .executeTakeFirstOrThrow();
    return blob.content;
  }
}
