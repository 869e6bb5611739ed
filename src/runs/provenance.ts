/** What made a run's results and is not in its configuration, whose hash an edit must not change. */
export interface Provenance {
  /** A hash of each part as it was when the run began, by names such as `scorer short`, `tools` and `task`. */
  fingerprints: Record<string, string>;
  /** The parts that a later pass found changed, so that the run mixes results of both. */
  edited?: string[];
}

/** The definition's file, and the project's files that it loads or reads, as they were when the outputs were made. */
export const FILES_PART = "definition's files";
/** The same files, as they were when a rescore began. */
export const RESCORE_FILES_PART = "scorers' files";

/** Version 0.2 hashed only a function's text, so that hash stays beside the one of its syntax tree. */
export const fingerprint = ({ text, syntax }: { text: string; syntax: string }): string => `${text}:${syntax}`;

function isSame(one: string, other: string): boolean {
  const [hashes, others] = [one.split(':'), other.split(':')];
  const best = Math.min(hashes.length, others.length) - 1;
  return hashes[best] === others[best];
}

/** Of the parts that both know. A run of version 0.1 knows none. */
export function editedParts(before: Provenance | undefined, after: Provenance | undefined): string[] {
  return Object.entries(before?.fingerprints ?? {})
    .filter(([name, hash]) => !isSame(hash, after?.fingerprints[name] ?? hash))
    .map(([name]) => name);
}

export const scorerPart = (name: string): string => `scorer ${name}`;

/** For a rescore, which keeps a run's outputs and replaces its scores. */
export function withScorersOf(source: Provenance | undefined, scorers: Provenance['fingerprints']): Provenance {
  const isOfOutputs = (part: string): boolean => !part.startsWith(scorerPart('')) && part !== RESCORE_FILES_PART;
  const kept = Object.entries(source?.fingerprints ?? {}).filter(([part]) => isOfOutputs(part));
  const edited = source?.edited?.filter(isOfOutputs) ?? [];
  return { fingerprints: { ...Object.fromEntries(kept), ...scorers }, ...(edited.length > 0 && { edited }) };
}

export const mixedWarning = (runId: string, edited: string[]): string =>
  `Changed since run "${runId}" began: ${edited.join(', ')}. It keeps its first rows and its finished results, so its rows come from more than one version. To start afresh, use a new id.`;
