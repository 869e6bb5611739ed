import type { DatasetSource } from '../../datasets/dataset';
import { invalidInput } from '../../errors/errors';
import type { Tool } from '../../models/task';
import type { BuiltIn } from '../../scorers/built-in';
import type { Backend } from '../backend';
import { deliver } from './deliver';
import { hostedDataset, hostedKeyOf, type HostedRow } from './hosted-dataset';
import { hostedJudge, type HostedJudgeOptions } from './hosted-judge';
import { libraryTool } from './library-tool';
import { checkOptions, type LaunchDarklyOptions, NAME } from './options';
import { bindParts, makePlan } from './plan';
import { reconcile } from './reconcile';
import { closeRemoteRun, openRemoteRun } from './remote-run';
import { resolveSettings, type Settings } from './settings';
import { findProblem } from './snapshot';
import { fetchSummary } from './summary';
import { toUploadedRow } from './upload';

const NO_HOSTED_TRIALS =
  'LaunchDarkly takes one result for each row of a hosted dataset, so it cannot have trials. ' +
  'Run with --trials 1, without the backend, or on a dataset of your own.';

/** A backend, and the way to what its project holds. */
export interface LaunchDarkly extends Backend {
  /** The hosted dataset of this key. It also serves a definition with no backend. */
  dataset(key: string): DatasetSource<HostedRow>;
  /** A tool of the library, whose key is its name in `tools`. LaunchDarkly has its description and schema. */
  tool(execute: Tool['execute']): Tool;
  /** The hosted judge of this key. LaunchDarkly has its prompt, and you give the model that runs it. */
  judge<Output = unknown>(key: string, options: HostedJudgeOptions<Output>): BuiltIn<Output>;
}

/** Reconciles, runs and reports an evaluation in LaunchDarkly's offline evaluations, as well as in the store. */
export function launchDarkly(options: LaunchDarklyOptions = {}): LaunchDarkly {
  // The credentials stay in this closure, where neither logging nor serializing a definition can reach them.
  const checked = checkOptions(options);
  const settings = (): Settings => resolveSettings(checked);
  return {
    name: NAME,
    templateRules: 'plain',
    waitForSummaryMs: checked.waitForSummary,
    dataset: (key) => hostedDataset(key, settings),
    tool: libraryTool,
    judge: hostedJudge,

    findProblem,
    checkRow(row, dataset) {
      if (hostedKeyOf(dataset, settings) === undefined) toUploadedRow(row);
      else if (row.trial !== undefined) throw invalidInput(NO_HOSTED_TRIALS);
    },
    prepare: (context, parts) => makePlan(settings(), context, parts, hostedKeyOf(context.dataset, settings)),
    bind: (context, parts) => bindParts(checked, context, parts),
    reconcile: (context) => reconcile(settings(), context),
    createRun: (context) => openRemoteRun(settings(), context),
    persistScores: (context, rows) => deliver(settings(), context, rows),
    fetchSummary: (context, local) => fetchSummary(settings(), context, local),
    closeRun: (context, status) => closeRemoteRun(settings, context, status),
  };
}
