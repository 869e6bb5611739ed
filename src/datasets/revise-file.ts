import { randomUUID } from 'node:crypto';
import { constants, existsSync, statSync } from 'node:fs';
import { access, copyFile, type FileHandle, mkdir, open, readdir, realpath, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import { EvalsError, evalsError, messageOf } from '../errors/errors';
import { isRecord } from '../text/json';

/** How much of each end of a file shows its layout. */
const SAMPLE_BYTES = 64 * 1024;
/** Ten minutes. The lock of a process that was killed is free after ten seconds. */
const LOCK_RETRIES = { retries: 2400, factor: 1, minTimeout: 250 };

type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** A copy of a text file, to which text is added in its encoding. */
export class Draft {
  /** Set it to have the copy take the file's place. */
  isReady = false;

  private constructor(
    readonly path: string,
    private readonly handle: FileHandle,
    private size: number,
    readonly encoding: Encoding,
    /** The start and the end of the text that was copied. */
    readonly head: string,
    readonly tail: string,
  ) {}

  static async of(path: string, handle: FileHandle): Promise<Draft> {
    const { size } = await handle.stat();
    const length = Math.min(size, SAMPLE_BYTES);
    const bytesAt = async (position: number) => (await handle.read(Buffer.alloc(length), 0, length, position)).buffer;
    const [head, tail] = [await bytesAt(0), await bytesAt(size - length)];
    const mark = head.toString('hex', 0, 2);
    const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
    const decoder = new TextDecoder(encoding);
    return new Draft(path, handle, size, encoding, decoder.decode(head), decoder.decode(tail));
  }

  get lineEnd(): string {
    return /\r\n?|\n/.exec(this.head)?.[0] ?? /\r\n?|\n/.exec(this.tail)?.[0] ?? '\n';
  }

  async append(text: string): Promise<void> {
    const bytes = this.encode(text);
    await this.handle.appendFile(bytes);
    this.size += bytes.length;
  }

  /** Takes off this text, with which the copy ends. */
  async cut(ending: string): Promise<void> {
    this.size -= this.encode(ending).length;
    await this.handle.truncate(this.size);
  }

  private encode(text: string): Buffer {
    const bytes = Buffer.from(text, this.encoding === 'utf-8' ? 'utf8' : 'utf16le');
    return this.encoding === 'utf-16be' ? bytes.swap16() : bytes;
  }
}

/**
 * Changes or creates a file through a copy that replaces it in one step, so that a kill leaves it whole.
 * Callers take turns.
 */
export async function reviseFile<Value>(file: string, revise: (draft: Draft) => Promise<Value>): Promise<Value> {
  try {
    await mkdir(dirname(file), { recursive: true });
    const path = existsSync(file) ? await realpath(file) : resolve(file);
    // Whoever takes over a lock removes its holder's draft, which is what stops that holder.
    const release = await lock(path, { realpath: false, retries: LOCK_RETRIES, onCompromised: () => undefined });
    try {
      return await throughDraft(path, revise);
    } finally {
      await release().catch(() => undefined);
    }
  } catch (error) {
    if (EvalsError.is(error) || !isRecord(error) || !('syscall' in error || error.code === 'ELOCKED')) throw error;
    throw evalsError('CannotWrite', `Cannot write ${file}: ${messageOf(error)}`);
  }
}

async function throughDraft<Value>(path: string, revise: (draft: Draft) => Promise<Value>): Promise<Value> {
  const [folder, prefix] = [dirname(path), `.${basename(path)}.draft-`];
  for (const name of await readdir(folder)) if (name.startsWith(prefix)) await rm(join(folder, name), { force: true });
  const draftPath = join(folder, prefix + randomUUID());
  const version = versionOf(path);
  try {
    if (version !== undefined) {
      await access(path, constants.W_OK);
      await copyFile(path, draftPath, constants.COPYFILE_FICLONE);
    }
    const handle = await open(draftPath, 'a+');
    let draft: Draft, value: Value;
    try {
      draft = await Draft.of(draftPath, handle);
      value = await revise(draft);
      await handle.sync();
    } finally {
      await handle.close();
    }
    if (!draft.isReady) return value;
    // An editor takes no lock.
    if (versionOf(path) !== version)
      throw evalsError('CannotWrite', `Something else changed ${path} meanwhile, so nothing was added. Try again.`);
    await rename(draftPath, path);
    return value;
  } finally {
    await rm(draftPath, { force: true });
  }
}

function versionOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
}
