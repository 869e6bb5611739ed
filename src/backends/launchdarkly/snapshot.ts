import type { PromptMessage } from '../../models/prompt';
import type { Generation } from '../../models/task';
import type { Scorer } from '../../scorers/types';
import { hashJson, isRecord, type Json, type JsonObject } from '../../text/json';
import type { Parts } from '../backend';
import { hostedOptionsOf } from './hosted-judge';
import type { PinnedTool } from './library-tool';
import type { CheckedOptions } from './options';

/** An evaluation's settings as the service takes them. What is empty is sent too, so that it clears what was there. */
export interface Snapshot {
  generationProvider: string;
  generationModel: string;
  parameters: JsonObject;
  promptSnippets: Record<string, string>;
  messages: PromptMessage[];
  tools: object[];
  criteria: object[];
  outputFormat?: Json;
}

export const isCriterion = ({ kind }: Pick<Scorer, 'kind'>): boolean => kind !== 'metric';

/** Says what of a definition the service would refuse, or would take and then leave pending for ever. */
export function findProblem({ task, tools = {}, scorers }: Parts): string | undefined {
  if (task === undefined) {
    return 'LaunchDarkly takes runs over a dataset, and a monitor scores traces. Leave backend out.';
  }
  const tool = Object.keys(tools).find((name) => name !== name.toLowerCase() || !/^\S+$/.test(name));
  if (tool !== undefined) return `tools: LaunchDarkly needs a lowercase name with no spaces, not "${tool}".`;

  const names = new Map<string, string>();
  for (const { name } of scorers.filter(isCriterion)) {
    const twin = names.get(name.toLowerCase());
    if (twin !== undefined) return `scorers: "${twin}" and "${name}" are one name to LaunchDarkly, which ignores case.`;
    names.set(name.toLowerCase(), name);
  }
  return undefined;
}

export function toSnapshot(
  { generation: told, promptSnippets }: CheckedOptions,
  generation: Generation,
  { tools = {}, scorers }: Parts,
  pinnedTools: Map<string, PinnedTool>,
): Snapshot {
  return {
    generationProvider: generation.provider ?? told.provider ?? 'custom',
    generationModel: generation.model ?? told.model ?? 'unspecified',
    parameters: generation.parameters ?? {},
    promptSnippets,
    messages: generation.messages ?? told.prompt ?? [],
    tools: Object.entries(tools).map(([key, { schema, description = '' }]) => {
      const version = pinnedTools.get(key)?.version;
      return version === undefined
        ? { key, schema, description, source: 'inline' }
        : { key, version, source: 'library' };
    }),
    criteria: scorers.filter(isCriterion).map(toCriterion),
    outputFormat: generation.outputFormat,
  };
}

/** A judge that is defined in code is a scorer to the service, which knows only the judges that it holds. */
function toCriterion(scorer: Scorer): object {
  const { name: criterionType, threshold, minPassRate: passRateThreshold } = scorer;
  const hosted = hostedOptionsOf(scorer);
  if (hosted === undefined) {
    return {
      criterionType,
      kind: 'scorer',
      successDirection: 'higher_is_better',
      options: { threshold, passRateThreshold },
    };
  }
  const { groundTruthContext, threshold: onItsOwnScale = threshold } = hosted;
  const options = { threshold: onItsOwnScale, passRateThreshold, groundTruthContext };
  return { criterionType, kind: 'judge', judgeKey: criterionType, options };
}

/** Whether an evaluation that was read back has these settings. The service may add fields to tools and criteria. */
export function holdsSnapshot(evaluation: Record<string, unknown>, snapshot: Snapshot): boolean {
  const { parameters, promptSnippets, outputFormat, ...rest } = snapshot;
  const same = (theirs: unknown, ours: unknown): boolean => hashJson(theirs ?? {}) === hashJson(ours ?? {});
  return (
    includes(evaluation, rest) &&
    same(evaluation.parameters, parameters) &&
    same(evaluation.promptSnippets, promptSnippets) &&
    // The service may not keep this field at all.
    same(evaluation.outputFormat ?? outputFormat, outputFormat)
  );
}

function includes(theirs: unknown, ours: unknown): boolean {
  if (Array.isArray(ours)) {
    const items: unknown = theirs ?? [];
    return Array.isArray(items) && items.length === ours.length && ours.every((item, at) => includes(items[at], item));
  }
  if (!isRecord(ours)) return ours === undefined || theirs === ours;
  return isRecord(theirs) && Object.entries(ours).every(([name, value]) => includes(theirs[name], value));
}
