import type { Generation } from '../models/task';
import type { Scorer } from '../scorers/types';
import { hashJson, type JsonObject } from '../text/json';

export type ScorerConfig = Pick<
  Scorer,
  | 'name'
  | 'kind'
  | 'version'
  | 'threshold'
  | 'minPassRate'
  | 'maxMean'
  | 'maxP95'
  | 'direction'
  | 'classifies'
  | 'against'
  | 'baselineId'
>;

/** Everything known about how a run makes and judges its outputs. */
export interface RunConfig {
  key: string;
  /** The definition's own `version`. */
  version?: string;
  params: JsonObject;
  generation: Generation;
  scorers: ScorerConfig[];
  /** The names of the pairwise judges that it lacks, as it has no baseline. */
  leftOut?: string[];
}

export const configHash = (config: RunConfig): string => hashJson(config).slice(0, 16);

/**
 * Names what differs so much that results of one configuration should not be mixed with the other's.
 * Thresholds may differ, because verdicts are derived from scores when they are read.
 */
export function configChanges(before: RunConfig, after: RunConfig): string[] {
  const aspects = ({ version, params, generation, scorers }: RunConfig): Map<string, unknown> =>
    new Map<string, unknown>([
      ['version', version],
      ['model', [generation.provider, generation.model]],
      ['prompt', generation.messages],
      ['model parameters', generation.parameters],
      ['output format', generation.outputFormat],
      ['simulated user', generation.user],
      ['maxTurns', generation.maxTurns],
      ...Object.entries(params).map(([name, value]): [string, unknown] => [`param ${name}`, [value]]),
      ...scorers.map(({ name, version }): [string, unknown] => [`scorer ${name}`, version]),
    ]);
  const [was, is] = [aspects(before), aspects(after)];
  return [...new Set([...was.keys(), ...is.keys()])].filter(
    (name) => hashJson(was.get(name)) !== hashJson(is.get(name)),
  );
}

/** What a run records of a scorer. Options that are not set stay out, so that they change no hash. */
export function scorerConfigOf(scorer: ScorerConfig): ScorerConfig {
  const { name, kind, version, threshold, minPassRate, maxMean, maxP95, direction, classifies, against, baselineId } =
    scorer;
  return { name, kind, version, threshold, minPassRate, maxMean, maxP95, direction, classifies, against, baselineId };
}

/** A pairwise score already sets two outputs side by side, so it says nothing beside another run's. */
export const isComparedBetweenRuns = ({ against }: ScorerConfig): boolean => against === undefined;

/** The pairwise judges that want a baseline, and were not given the one with these outputs. */
export const notJudgedAgainst = ({ scorers, leftOut = [] }: RunConfig, outputsId: string): string[] => [
  ...leftOut,
  ...scorers.flatMap(({ name, baselineId = outputsId }) => (baselineId === outputsId ? [] : name)),
];
