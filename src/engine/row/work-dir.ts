import { mkdtempSync } from 'node:fs';
import { lstat, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { evalsError } from '../../errors/errors';
import { redactFile } from '../../errors/secrets';
import { originals } from '../../runs/masking';
import { type EvidenceFile, MAX_EVIDENCE_BYTES } from '../../runs/result';
import type { RowState } from './row-state';

const MAX_EVIDENCE_FILES = 10_000;

/** The folder of one attempt of a task or a scorer. Most never ask for it, so it is made on first use. */
export class WorkDir {
  private made?: string;

  constructor(private readonly state: RowState) {}

  get isUsed(): boolean {
    return this.made !== undefined;
  }

  get path(): string {
    return (this.made ??= mkdtempSync(join(tmpdir(), 'temporal-evals-row-')));
  }

  /** Stores the regular files that are in it now. Links are left out. */
  async store(): Promise<EvidenceFile[] | undefined> {
    if (this.made === undefined) return undefined;
    const { store, run } = this.state.scope;
    const evidence: EvidenceFile[] = [];
    for (const path of await listFiles(this.made)) {
      const original = await readFile(join(this.made, path));
      const content = redactFile(original);
      const sha256 = await this.state.patiently(() => store.blobs.put(run.ref, content));
      const file = { path, bytes: content.length, sha256 };
      if (content !== original) originals.keep(this.originalIdOf(file), original);
      evidence.push(content === original ? file : { ...file, masked: true });
    }
    return evidence.length > 0 ? evidence : undefined;
  }

  /** Writes the files as the task left them, as far as this process can. Tells whether it could. */
  async restore(evidence: EvidenceFile[]): Promise<boolean> {
    const { store, run } = this.state.scope;
    let isWhole = true;
    for (const stored of evidence) {
      const original = stored.masked ? originals.find(this.originalIdOf(stored)) : undefined;
      if (stored.masked && original === undefined) isWhole = false;
      const file = join(this.path, stored.path);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, original ?? (await store.blobs.get(run.ref, stored.sha256)));
    }
    return isWhole;
  }

  private originalIdOf({ path, sha256 }: EvidenceFile): string {
    return `${this.state.scope.run.ref} ${this.state.row.index} ${sha256} ${path}`;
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
