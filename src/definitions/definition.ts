import { evalsError, invalidDefinition } from '../errors/errors';
import { type RunConfig, scorerConfigOf } from '../runs/config';
import type { PinnedRun } from '../runs/run';
import type { Scorer } from '../scorers/types';
import { isRecord, type JsonObject } from '../text/json';
import type { Evaluation } from './evaluation';
import type { Monitor } from './monitor';

export type Definition = Evaluation | Monitor;
type OfKind<Kind extends Definition['kind']> = Extract<Definition, { kind: Kind }>;

export function isDefinition(value: unknown): value is Definition {
  return isRecord(value) && (value.kind === 'evaluation' || value.kind === 'monitor') && 'scorers' in value;
}

/** The configuration of a run of this definition with these checked params and this baseline. */
export function configOf(definition: Definition, params: JsonObject, baseline?: PinnedRun): RunConfig {
  return {
    key: definition.key,
    version: definition.version,
    params,
    generation: (definition.kind === 'evaluation' ? definition.task.describe?.(params) : undefined) ?? {},
    ...scoringOf(definition, baseline),
  };
}

export function scoringOf(definition: Definition, baseline?: PinnedRun): Pick<RunConfig, 'scorers' | 'leftOut'> {
  const leftOut = definition.scorers.flatMap(({ name, against }) => (against === 'baseline' && !baseline ? name : []));
  return {
    scorers: scorersOf(definition, baseline).map(scorerConfigOf),
    leftOut: leftOut.length > 0 ? leftOut : undefined,
  };
}

/** The scorers of a run with this baseline. A judge that is against the baseline is bound to it, or with none, left out. */
export function scorersOf({ scorers }: Pick<Definition, 'scorers'>, baseline?: PinnedRun): Scorer[] {
  return scorers.flatMap((scorer) => {
    if (scorer.against !== 'baseline') return scorer;
    if (baseline === undefined) return [];
    const copy = Object.defineProperty(scorer.bind(undefined), 'name', { value: scorer.name });
    return Object.assign(copy, scorer, { baselineId: baseline.outputsId });
  });
}

/** The definitions that a worker or a command has, by key. */
export class Catalog {
  private readonly byKey = new Map<string, Definition>();

  /** @param holder Opens the message for an unknown key, as in `This worker`. */
  constructor(
    definitions: readonly Definition[],
    private readonly holder: string,
  ) {
    this.add(definitions);
  }

  add(definitions: readonly Definition[]): void {
    for (const [position, definition] of definitions.entries()) {
      if (!isDefinition(definition)) {
        throw invalidDefinition(`definitions[${position}] was not made by defineEvaluation or defineMonitor.`);
      }
      const other = this.byKey.get(definition.key);
      // One definition may well be exported by two files.
      if (other !== undefined && other.scorers !== definition.scorers) {
        const files = [...new Set([other.file, definition.file])].filter(Boolean).join(' and ');
        throw invalidDefinition(`Two definitions have the key "${definition.key}"${files && `, in ${files}`}.`);
      }
      this.byKey.set(definition.key, definition);
    }
  }

  all<Kind extends Definition['kind']>(kind: Kind): OfKind<Kind>[] {
    return [...this.byKey.values()].filter((definition): definition is OfKind<Kind> => definition.kind === kind);
  }

  /** The monitors, and the evaluations that have a schedule. */
  scheduled(): Definition[] {
    return [...this.byKey.values()].filter((one) => one.kind === 'monitor' || one.schedule !== undefined);
  }

  find(key: string): Definition | undefined {
    return this.byKey.get(key);
  }

  get<Kind extends Definition['kind']>(kind: Kind, key: string): OfKind<Kind> {
    const definition = this.find(key);
    if (definition?.kind === kind) return definition as OfKind<Kind>;
    const known = this.all(kind).map((other) => other.key);
    throw evalsError(
      'UnknownKey',
      `${this.holder} has no ${kind} "${key}". ${known.length > 0 ? `It has: ${known.join(', ')}.` : `It has no ${kind}s.`}`,
    );
  }
}
