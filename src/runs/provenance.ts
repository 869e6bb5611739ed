/**
 * What made a run's results and is not in its configuration. It stands beside that, so that an edit is only warned of
 * and never changes the configuration's hash.
 */
export interface Provenance {
  /** A hash of each part as it was when the run began, by names such as `scorer short`, `tools` and `task`. */
  fingerprints: Record<string, string>;
  /** The parts that a later pass found changed, so that the run mixes results of both. */
  edited?: string[];
}

/** Of the parts that both know. A run of an earlier version knows none. */
export function editedParts(before: Provenance | undefined, after: Provenance | undefined): string[] {
  return Object.entries(before?.fingerprints ?? {})
    .filter(([name, hash]) => (after?.fingerprints[name] ?? hash) !== hash)
    .map(([name]) => name);
}

export const scorerPart = (name: string): string => `scorer ${name}`;

/** For a rescore, which keeps a run's outputs and replaces its scores. */
export function withScorersOf(source: Provenance | undefined, scorers: Provenance['fingerprints']): Provenance {
  const isOfOutputs = (part: string): boolean => !part.startsWith(scorerPart(''));
  const kept = Object.entries(source?.fingerprints ?? {}).filter(([part]) => isOfOutputs(part));
  const edited = source?.edited?.filter(isOfOutputs) ?? [];
  return { fingerprints: { ...Object.fromEntries(kept), ...scorers }, ...(edited.length > 0 && { edited }) };
}

export const mixedWarning = (runId: string, edited: string[]): string =>
  `Changed since run "${runId}" began: ${edited.join(', ')}. It keeps its first rows and its finished results. To start afresh, use a new id.`;
