import { type closeRun, publishEvents } from '../steps/contracts';
import type { InputOf } from '../steps/define-step';
import type { RunSummary } from '../steps/summary';
import { callStep } from './call-step';
import { steps } from './steps';

/**
 * Closes the run, and then publishes if `closeRun` asks for that. It does not in the histories of older versions, so
 * they replay. A window whose source is down has no settings that could ask instead.
 */
export async function close(ending: InputOf<typeof closeRun>, label: string): Promise<RunSummary> {
  const { publishWith, ...summary } = await steps.closeRun(ending, { summary: label });
  if (publishWith !== undefined) {
    // Its failure shows in the Temporal UI and in the store, and is no failure of the run.
    await callStep({ ...publishEvents, activityType: publishWith }, {}, { summary: summary.key }).catch(
      () => undefined,
    );
  }
  return summary;
}
