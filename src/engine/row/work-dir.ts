import { mkdtempSync } from 'node:fs';
import { lstat, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { evalsError } from '../../common/errors';
import { redactOutput } from '../../common/secrets';
import { type EvidenceFile, MAX_EVIDENCE_BYTES } from '../../runs/result';
import type { RowState } from './row-state';

const MAX_EVIDENCE_FILES = 10_000;

/** The folder of one attempt of a task or a scorer. Most never ask for it, so it is made on first use. */
export class WorkDir {
  private made?: string;

  constructor(private readonly state: RowState) {}

  get path(): string {
    return (this.made ??= mkdtempSync(join(tmpdir(), 'temporal-evals-row-')));
  }

  /** Stores the regular files that are in it now. Links are left out. */
  async store(): Promise<EvidenceFile[] | undefined> {
    if (this.made === undefined) return undefined;
    const { store, run } = this.state.scope;
    const evidence: EvidenceFile[] = [];
    for (const path of await listFiles(this.made)) {
      // Latin-1 gives every byte back as it was, so only a key changes, whatever the file's format.
      const content = Buffer.from(redactOutput(await readFile(join(this.made, path), 'latin1')), 'latin1');
      const sha256 = await this.state.patiently(() => store.blobs.put(run.ref, content));
      evidence.push({ path, bytes: content.length, sha256 });
    }
    return evidence.length > 0 ? evidence : undefined;
  }

  async restore(evidence: EvidenceFile[]): Promise<void> {
    const { store, run } = this.state.scope;
    for (const { path, sha256 } of evidence) {
      const file = join(this.path, path);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, await store.blobs.get(run.ref, sha256));
    }
  }

  /** A folder that cannot be deleted must not cost the row its result. */
  async remove(): Promise<void> {
    if (this.made !== undefined) await rm(this.made, { recursive: true, force: true }).catch(() => undefined);
  }
}

/** Checks the limits from sizes alone, before any file is read. */
async function listFiles(root: string): Promise<string[]> {
  if ((await lstat(root).catch(() => undefined))?.isDirectory() !== true) return [];
  const paths: string[] = [];
  const folders = [''];
  let bytes = 0;
  for (const folder of folders) {
    for (const entry of await readdir(join(root, folder), { withFileTypes: true })) {
      const path = posix.join(folder, entry.name);
      if (entry.isDirectory()) folders.push(path);
      if (!entry.isFile()) continue;
      bytes += (await lstat(join(root, path))).size;
      if (paths.push(path) > MAX_EVIDENCE_FILES || bytes > MAX_EVIDENCE_BYTES) {
        throw evalsError('EvidenceTooLarge', `With ${path}, workDir passes the limit of 50 MiB or 10,000 files a row.`);
      }
    }
  }
  return paths.sort();
}
