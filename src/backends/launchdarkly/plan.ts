import { TEMPLATE_RULES } from '../../datasets/template';
import { evalsError } from '../../errors/errors';
import type { Task } from '../../models/task';
import { hashJson } from '../../text/json';
import type { BackendContext, Loading, Parts } from '../backend';
import { type DatasetRef, findDataset } from './hosted-dataset';
import { bindJudge, hostedOptionsOf, modelOf } from './hosted-judge';
import { type PinnedJudge, pinJudges } from './judge-flags';
import { bindTool, isLibraryTool, type PinnedTool, pinTool } from './library-tool';
import type { CheckedOptions } from './options';
import { snippetVariable } from './prompts';
import type { Settings } from './settings';
import { type Snapshot, toSnapshot } from './snapshot';
import { note } from './state';

/** What a run takes from LaunchDarkly and will tell it. Every worker and every retry goes by this one copy. */
export interface Plan {
  projectKey: string;
  snapshot: Snapshot;
  dataset?: DatasetRef;
  tools: [key: string, PinnedTool][];
  judges: [key: string, PinnedJudge & { lowerIsBetter?: boolean }][];
}

const plans = note<Plan>('LaunchDarkly plan');
export const planOf = (context: BackendContext): Promise<Plan> => plans.from('loadRows', context);

const changed = (runId: string, what: string, advice: string): Error =>
  evalsError('ConfigurationChanged', `Run "${runId}" began with ${what}. ${advice}`);

/** Finds the run's tools, judges and dataset. A run that goes on keeps the versions with which it began. */
export async function makePlan(
  settings: Settings,
  context: BackendContext & Loading,
  parts: Parts,
  datasetKey?: string,
): Promise<void> {
  const { runId, config, continued, signal } = context;
  const { projectKey, promptSnippets } = settings;
  const earlier = continued && (await plans.get(context));
  if (earlier !== undefined && earlier.projectKey !== projectKey) {
    throw changed(runId, `the LaunchDarkly project "${earlier.projectKey}"`, 'Set that again, or use a new id.');
  }
  if (earlier && !continued.allowChanged && hashJson(earlier.snapshot.promptSnippets) !== hashJson(promptSnippets)) {
    throw changed(runId, 'other promptSnippets', 'Use a new id, or pass --allow-changed to mix old and new results.');
  }

  const dataset = datasetKey === undefined ? earlier?.dataset : await findDataset(settings, datasetKey, context);
  const [keptTools, tools] = [new Map(earlier?.tools), new Map<string, PinnedTool>()];
  for (const [key, tool] of Object.entries(parts.tools ?? {})) {
    if (isLibraryTool(tool)) tools.set(key, keptTools.get(key) ?? (await pinTool(settings, key, signal)));
  }
  const judges = await planJudges(settings, parts, earlier?.judges ?? [], signal);
  const snapshot = toSnapshot(settings, config.generation, parts, tools);
  await plans.set(context, { projectKey, snapshot, dataset, tools: [...tools], judges });
}

async function planJudges(settings: Settings, { scorers }: Parts, kept: Plan['judges'], signal: AbortSignal) {
  const keys = scorers.filter(hostedOptionsOf).map(({ name }) => name);
  const unknown = keys.filter((key) => !kept.some(([known]) => known === key));
  const pins = new Map([...kept, ...(await pinJudges(settings, unknown, signal))]);
  return scorers.flatMap((scorer): Plan['judges'] => {
    const [options, pinned] = [hostedOptionsOf(scorer), pins.get(scorer.name)];
    if (options === undefined || pinned === undefined) return [];
    // A function that has no model for this judge should fail now, before any row is paid for.
    modelOf(scorer.name, options, pinned);
    return [[scorer.name, { ...pinned, lowerIsBetter: options.lowerIsBetter }]];
  });
}

/** Completes a definition's hosted tools and judges, and its prompts, from the run's plan. */
export async function bindParts(
  options: CheckedOptions,
  context: BackendContext,
  parts: Parts,
): Promise<Partial<Parts>> {
  const { task, tools = {}, scorers } = parts;
  const hasSnippets = Object.keys(options.promptSnippets).length > 0;
  if (!hasSnippets && !Object.values(tools).some(isLibraryTool) && !scorers.some(hostedOptionsOf))
    return { task: task && withHostedTemplates(task, {}) };

  const plan = await planOf(context);
  const snippets = plan.snapshot.promptSnippets;
  function pinOf<Pin>(pins: [string, Pin][], key: string): Pin {
    const pin = new Map(pins).get(key);
    if (pin === undefined) throw changed(context.runId, `no "${key}" from LaunchDarkly`, 'This worker has other code.');
    return pin;
  }
  return {
    task: task && withHostedTemplates(task, snippets),
    tools: Object.fromEntries(
      Object.entries(tools).map(([key, tool]) => [
        key,
        isLibraryTool(tool) ? bindTool(tool, pinOf(plan.tools, key)) : tool,
      ]),
    ),
    scorers: scorers.map((scorer) => {
      const hosted = hostedOptionsOf(scorer);
      return hosted ? bindJudge(scorer.name, hosted, pinOf(plan.judges, scorer.name), snippets) : scorer;
    }),
  };
}

/** Has the task render its prompt as LaunchDarkly does. */
function withHostedTemplates(task: Task, snippets: Record<string, string>): Task {
  const run: Task = (row, context) => {
    const { snippet } = snippetVariable(snippets, { input: row.input, ...row.variables });
    const given = snippet === undefined ? row : { ...row, variables: { ...row.variables, snippet } };
    return task(given, Object.assign(context, { [TEMPLATE_RULES]: 'plain' }));
  };
  // The task's own text may be its version.
  return Object.assign(run, task, { toString: () => String(task) });
}
