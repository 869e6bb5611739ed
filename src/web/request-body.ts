import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import pLimit from 'p-limit';
import { EvalsError, evalsError, invalidInput } from '../errors/errors';
import { isRecord } from '../text/json';

const MAX_BODY_BYTES = 64 * 1024 * 1024;
const MAX_HELD_BYTES = 2 * MAX_BODY_BYTES;
const MAX_HELD_BODIES = 128;

const tooLarge = (): Error => evalsError('TooLarge', 'The body is larger than 64 MiB. Send smaller batches.');
const busy = (): Error =>
  evalsError('StoreUnavailable', 'Too many requests are waiting for the store. Send this one again.');

/**
 * Bounds the memory of the requests in progress. Bodies arrive side by side and wait as they were sent. Only one at a
 * time is decompressed and worked on, since that takes many times its size.
 */
export class BodyQueue {
  private bodies = 0;
  private bytes = 0;
  private readonly oneAtATime = pLimit(1);

  /** Calls `work` with the decompressed body, or throws `StoreUnavailable` when there is no room for it. */
  async inTurn<Value>(request: Request, work: (body: Buffer) => Promise<Value>): Promise<Value> {
    const encoding = request.headers.get('content-encoding')?.toLowerCase() || 'identity';
    if (encoding !== 'gzip' && encoding !== 'identity') {
      throw evalsError('UnsupportedMedia', 'Content-Encoding must be gzip, or absent');
    }

    let reserved = 0;
    const reserve = (size: number): void => {
      if (size > MAX_BODY_BYTES) throw tooLarge();
      const more = Math.max(0, size - reserved);
      if (this.bytes + more > MAX_HELD_BYTES) throw busy();
      this.bytes += more;
      reserved += more;
    };
    this.bodies++;
    try {
      reserve(Number(request.headers.get('content-length')));
      if (this.bodies > MAX_HELD_BODIES) throw busy();
      const sent = await readBody(request, reserve);
      return await this.oneAtATime(async () => {
        // An exporter that has given up sends the batch again.
        if (request.signal.aborted) throw busy();
        return work(encoding === 'gzip' ? await decompress(sent) : sent);
      });
    } finally {
      this.bodies--;
      this.bytes -= reserved;
    }
  }
}

async function readBody({ body }: Request, reserve: (size: number) => void): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
      size += chunk.length;
      reserve(size);
      chunks.push(chunk);
    }
  } catch (error) {
    throw EvalsError.is(error) ? error : invalidInput('The body is cut short');
  }
  return Buffer.concat(chunks);
}

async function decompress(bytes: Buffer): Promise<Buffer> {
  try {
    return await promisify(gunzip)(bytes, { maxOutputLength: MAX_BODY_BYTES, chunkSize: 256 * 1024 });
  } catch (error) {
    if (isRecord(error) && error.code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
    throw invalidInput('The body is cut short or is not valid gzip');
  }
}
