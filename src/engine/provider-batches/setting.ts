import type { Definition } from '../../definitions/definition';
import { batchApiOption, type Evaluation } from '../../definitions/evaluation';
import { invalidDefinition, invalidInput } from '../../errors/errors';
import { parseOptions } from '../../errors/options';
import type { BatchApi, Model } from '../../models/model';
import { isOpen } from '../../runs/provider-batch';
import type { RunRecord, RunSpec } from '../../runs/run';
import type { EvaluationInput } from '../../steps/inputs';
import type { Store } from '../../store/store';
import { shellWord } from '../../text/text';

/** Whether a pass uses batch APIs: as its input says, else as the run's last pass did, else as the definition says. */
export function batchApiSetting(definition: Evaluation, input: EvaluationInput, last?: RunSpec): RunSpec['batchApi'] {
  const given = parseOptions('batchApi', batchApiOption, input.batchApi);
  const settings = [given, last?.batchApi, definition.batchApi];
  if (!(given ?? (last === undefined ? definition : last).batchApi))
    return last?.batchApi === undefined ? undefined : false;
  return (
    (settings.find((setting) => typeof setting === 'object' && setting.poll !== undefined) as RunSpec['batchApi']) ?? {}
  );
}

export function batchApiOf({ batchApi, model }: Model): BatchApi {
  if (batchApi !== undefined) return batchApi;
  throw invalidDefinition(
    `batchApi needs a batch API, and the model "${model}" has none. Those of openaiCompatible have one. ` +
      "Those of fromAiSdk need AI SDK 7 and their provider, as in fromAiSdk(anthropic('MODEL'), { provider: anthropic }), " +
      "and must be that provider's default kind of model, with no middleware. To call it directly, pass --no-batch-api.",
  );
}

/** The name of a latency metric that has a gate. */
export const latencyGateOf = ({ scorers }: Pick<Definition, 'scorers'>): string | undefined =>
  scorers.find(({ isLatency, maxMean, maxP95 }) => isLatency && (maxMean ?? maxP95) !== undefined)?.name;

/** Refuses what batches cannot do, before anything is paid. */
export function checkBatchApi(definition: Definition, { batchApi, rescore }: RunSpec, models: Model[]): void {
  if (batchApi) models.forEach(batchApiOf);
  const gate = batchApi === undefined || rescore !== undefined ? undefined : latencyGateOf(definition);
  if (gate === undefined) return;
  throw invalidDefinition(
    `The metric '${gate}' has a gate, and the latency of a call in a batch is unknown. ` +
      'Take its maxMean and maxP95 off, or start a run with --no-batch-api.',
  );
}

/** Calls that an open batch has would be paid for twice. */
export async function refuseLeavingBatches(store: Store, run: RunRecord, { batchApi }: RunSpec): Promise<void> {
  if (batchApi !== false || !(await store.providerBatches.list(run.ref)).some(isOpen)) return;
  throw invalidInput(
    `Run "${run.id}" has a batch open at its provider. Retry it without --no-batch-api, ` +
      `or first run "temporal-evals cancel ${shellWord(run.id)}", which keeps what the batch has finished.`,
  );
}
