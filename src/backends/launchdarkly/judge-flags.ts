import { z } from 'zod';
import { invalidDefinition } from '../../errors/errors';
import { listIssues } from '../../models/output-format';
import type { PromptMessage } from '../../models/prompt';
import { isRecord, type JsonObject } from '../../text/json';
import { withClient } from './sdk';
import type { Settings } from './settings';

/** The model that a judge names in LaunchDarkly. */
export interface JudgeModel {
  provider?: string;
  model?: string;
}

export interface PinnedJudge extends JudgeModel {
  variationKey: string;
  version?: number;
  parameters?: JsonObject;
  messages: PromptMessage[];
}

const flagValue = z.object({
  provider: z.object({ name: z.string().nullish() }).nullish(),
  model: z
    .union([
      z.string().transform((name) => ({ name, parameters: undefined })),
      z.object({ name: z.string().nullish(), parameters: z.custom<JsonObject>(isRecord).nullish() }),
    ])
    .nullish(),
  messages: z.array(z.object({ role: z.string(), content: z.string() })).nullish(),
  instructions: z.string().nullish(),
  _ldMeta: z.object({ enabled: z.boolean().nullish(), variationKey: z.string().nullish(), version: z.int().nullish() }),
});

/** There is no REST route for a judge: its key is a flag, whose value holds the prompt. */
export async function pinJudges(
  settings: Settings,
  keys: string[],
  signal: AbortSignal,
): Promise<[string, PinnedJudge][]> {
  if (keys.length === 0) return [];
  const { projectKey, requestTimeout: timeoutMs } = settings;
  const errand = { what: 'Reading judges from LaunchDarkly', timeoutMs, signal, sdkOptions: { sendEvents: false } };
  const values = await withClient(settings, errand, async (client) => {
    if (!client.initialized()) await client.waitForInitialization({ timeout: timeoutMs / 1000 });
    return Promise.all(keys.map((key) => client.variation(key, { kind: 'evaluation', key: projectKey }, null)));
  });
  return keys.map((key, position) => [key, toPinned(key, values[position])]);
}

function toPinned(key: string, value: unknown): PinnedJudge {
  const refuse = (problem: string): Error => invalidDefinition(`The LaunchDarkly judge "${key}" ${problem}.`);
  if (value === null) throw refuse("was not found. Check its key, and that the SDK key is of the judge's project");
  const { data, error } = flagValue.safeParse(value);
  if (data === undefined) throw refuse(`is a flag that holds no judge (${listIssues(error)})`);

  const { provider, model, messages, instructions, _ldMeta: meta } = data;
  if (meta.enabled === false) throw refuse('is turned off');
  const prompt = messages?.length ? messages : instructions ? [{ role: 'system', content: instructions }] : undefined;
  if (prompt === undefined) throw refuse('has neither messages nor instructions');
  return {
    provider: provider?.name ?? undefined,
    model: model?.name ?? undefined,
    parameters: model?.parameters ?? undefined,
    messages: prompt,
    variationKey: meta.variationKey ?? '',
    version: meta.version ?? undefined,
  };
}
