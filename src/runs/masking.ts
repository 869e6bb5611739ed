// The store has a task's results with their secrets masked, and local scorers must read them as the task gave them.
// So the process that masks a result holds the original in memory, and any other process knows what it cannot check.
import { randomUUID } from 'node:crypto';
import { evalsError } from '../errors/errors';
import { MASK, redactData, redactPieces } from '../errors/secrets';
import type { Scorer, ScorerArgs, Verdict } from '../scorers/types';
import type { ResultPayload, TaskPart } from './result';

const MAX_HELD_BYTES = 128 * 1024 * 1024;

/** The latest results and files that this process has masked. */
class Originals {
  private readonly byId = new Map<string, Buffer>();
  private bytes = 0;

  find(id: string): Buffer | undefined {
    return this.byId.get(id);
  }

  keep(id: string, original: Buffer): void {
    this.drop(id);
    this.byId.set(id, original);
    this.bytes += original.length;
    for (const oldest of this.byId.keys()) {
      if (this.bytes <= MAX_HELD_BYTES) break;
      this.drop(oldest);
    }
  }

  private drop(id: string): void {
    this.bytes -= this.byId.get(id)?.length ?? 0;
    this.byId.delete(id);
  }
}

export const originals = new Originals();

type Texts = Pick<ResultPayload, 'value' | 'recorded' | 'conversation' | 'trace'>;

function partsWhere(test: (data: unknown) => boolean, { value, recorded, conversation, trace }: Texts): TaskPart[] {
  if (value !== undefined && test(value)) return ['output', 'trace'];
  return [recorded, conversation, trace].some((data) => data !== undefined && test(data)) ? ['trace'] : [];
}

/** The parts in which the mask's text stands, or `undefined` for none. */
export function partsWithMask(payload: Texts): TaskPart[] | undefined {
  const parts = partsWhere(hasMask, payload);
  return parts.length > 0 ? parts : undefined;
}

function hasMask(data: unknown): boolean {
  if (typeof data !== 'object' || data === null) return typeof data === 'string' && data.includes(MASK);
  for (const name in data) if (name.includes(MASK) || hasMask(data[name as keyof object])) return true;
  return false;
}

/** A payload as the store may have it. An empty `masked` says that the task itself wrote the mask's text. */
export function maskPayload(payload: ResultPayload): ResultPayload {
  const redacted = redactData(payload);
  const { masked = [] } = payload;
  const parts = redacted === payload ? [] : partsWhere((data) => redactData(data) !== data, payload);
  if (parts.length === 0) return partsWithMask(payload) === undefined ? redacted : { ...redacted, masked };
  const originalId = randomUUID();
  originals.keep(originalId, Buffer.from(JSON.stringify({ ...payload, masked })));
  return { ...redacted, masked: [...new Set([...masked, ...parts])], originalId };
}

/** A stored payload as the task gave it, if this process has that, or else as it is. */
export function unmasked(payload: ResultPayload): ResultPayload {
  const original = payload.originalId === undefined ? undefined : originals.find(payload.originalId);
  return original === undefined ? payload : (JSON.parse(original.toString()) as ResultPayload);
}

/** Versions before 0.3 did not record what they masked, so there the mask's text has to tell. */
export const maskedParts = (payload: ResultPayload): TaskPart[] => payload.masked ?? partsWithMask(payload) ?? [];

/** Runs a scorer, and fails if it reads something of which only the masked text is left: its verdict could be wrong either way. */
export function scoreUnlessMasked(
  scorer: Scorer,
  args: ScorerArgs,
  task: ResultPayload,
  hasWholeFiles: boolean,
): Promise<Verdict> {
  // A judge is always shown the masks, and the built-in metrics only count.
  if (scorer.kind === 'judge' || (scorer.kind === 'metric' && scorer.source === undefined)) return scorer(args);
  const parts = hasWholeFiles ? maskedParts(task) : [...maskedParts(task), 'workDir'];
  return parts.length === 0 ? scorer(args) : scoreWithout(parts, scorer, args);
}

async function scoreWithout(parts: string[], scorer: Scorer, args: ScorerArgs): Promise<Verdict> {
  let refusal: Error | undefined;
  for (const part of parts) {
    Object.defineProperty(args, part, {
      get() {
        throw (refusal = evalsError(
          'SecretMasked',
          `The ${scorer.kind} '${scorer.name}' cannot check this row: a secret in its ${part} was masked when it was ` +
            'stored, and only the masked text is left. Run the row again under a new run id.',
        ));
      },
    });
  }
  const verdict = await scorer(args);
  // The scorer may have caught it.
  if (refusal !== undefined) throw refusal;
  return verdict;
}

/** A reason often quotes the start of an output, and so a part of a secret, which the store would not recognise. */
export function withoutQuotedSecrets(verdict: Verdict, task: ResultPayload): Verdict {
  if (task.originalId === undefined && task.evidence?.some(({ masked }) => masked) !== true) return verdict;
  return JSON.parse(JSON.stringify(verdict), (_name, item: unknown) =>
    typeof item === 'string' ? redactPieces(item) : item,
  ) as Verdict;
}
