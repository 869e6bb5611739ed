import type { Client } from '@temporalio/client';
import { invalidInput } from '../errors/errors';
import type { RunRecord } from '../runs/run';
import type { EvaluationInput, MonitorInput } from '../steps/inputs';

export type RunInput = EvaluationInput | MonitorInput;

/** A run to start, or with the id of one that exists, to continue. */
export interface RunRequest {
  id: string;
  input: RunInput;
}

export const keyOf = (input: RunInput): string => ('monitor' in input ? input.monitor : input.evaluation);

/** The input that makes another pass over a stored run. The store has its rows, params and window. */
export function retryInput(
  { key, spec }: RunRecord,
  options: Pick<EvaluationInput, 'allowChanged' | 'cache' | 'batchApi' | 'waitForSummaryMs'>,
): RunInput {
  return spec.kind === 'monitor' ? { monitor: key } : { evaluation: key, ...options, retry: true };
}

/** The input of a workflow's latest execution, from its history. */
export async function readInput(client: Client, runId: string): Promise<RunInput> {
  const { namespace, loadedDataConverter: converter } = client.options;
  const request = { namespace, execution: { workflowId: runId }, maximumPageSize: 1 };
  const { history } = await client.workflowService.getWorkflowExecutionHistory(request);
  let payloads = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
  const context = { type: 'workflow', namespace, workflowId: runId } as const;
  for (const codec of converter.payloadCodecs.toReversed()) payloads = await codec.decode(payloads, context);
  if (payloads[0] === undefined) throw invalidInput(`Run "${runId}" was started with no input.`);
  return converter.payloadConverter.fromPayload(payloads[0], context);
}
