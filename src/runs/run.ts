import type { TemplateRules } from '../datasets/template';
import type { EvaluationInput, RowChoice } from '../steps/inputs';
import type { RunFailure, RunStatus, RunSummary, WindowSummary } from '../steps/summary';
import type { JsonObject } from '../text/json';
import type { RunConfig } from './config';
import type { StopPlan } from './early-stop';
import type { Provenance } from './provenance';
import type { BaselineOutcome } from './verdict';

/** A baseline's run. `outputsId` tells it from a later one with the same id, or in the same folder. */
export interface PinnedRun {
  runId: string;
  outputsId: string;
  /** Its folder, unless it came from the store. */
  bundle?: string;
}

/** What a run is compared with. */
export interface BaselineSpec {
  /** As it was given, such as `@latest`. */
  reference: string;
  alpha: number;
  minPaired: number;
  /** The run that this named when the rows were loaded. */
  pinned?: PinnedRun;
  /** In place of that, why a schedule's own baseline could not be used. The run went on, so that it may replace it. */
  notComparable?: string;
}

/** What a run was asked to do, and where. */
export interface RunSpec {
  kind: 'evaluation' | 'monitor';
  config: RunConfig;
  /** As they were given, before the schema's defaults and transforms. */
  givenParams: JsonObject;
  labels: Record<string, string>;
  /** Set when it took the dataset's first rows only. */
  limit?: number;
  /** With a limit that left rows out, how many the dataset has, if that was quick to tell. */
  wholeDatasetRows?: number;
  /** Set when it took chosen rows only. */
  choice?: RowChoice;
  /** Set when its rows are in the fixed random order, and not in the dataset's. */
  order?: 'random';
  /** Set when its latest pass stops once the verdict is settled. */
  stopEarly?: Pick<StopPlan, 'alpha' | 'compared'>;
  /** Set when it was told to use the cache or not to, whatever its definition says. */
  cache?: boolean;
  /** Set when its last pass used providers' batch APIs, and `false` when only an earlier one did. */
  batchApi?: { poll?: number | undefined } | false;
  /** How often each row is in its snapshot. Default: once. */
  trials?: number;
  workflowId: string;
  taskQueue: string;
  /** The Temporal run id that last loaded or continued it. Only the run's own server knows that id. */
  execution?: string;
  /** The definition's file. */
  file?: string;
  /** The name of a backend other than the store. */
  backend?: string;
  /** By which its rows are rendered. Default: `plain`. */
  templateRules?: TemplateRules;
  baseline?: BaselineSpec;
  rescore?: EvaluationInput['rescore'];
  /** In a rescore, the `outputsId` of the run that it took its outputs from. */
  outputsId?: string;
  /** By the name of the judge. They are for people who annotate, and no part of the configuration. */
  rubrics?: Record<string, string>;
  /** Likewise, which of each judge's grades pass. */
  passMarks?: Record<string, string>;
  window?: WindowSummary;
  /** The time that placed a monitor's first window. */
  scheduledAt?: string;
  /** Set when an evaluation's own schedule started it. */
  isScheduled?: boolean;
  /** Whether a backfill made the run, and not the schedule in its own time. */
  isBackfill?: boolean;
  /** Set when the process of the previous pass died: the first of the consecutive passes that ended so. */
  dyingSincePass?: number;
  provenance?: Provenance;
  /** The dataset's file, if it came from one. */
  datasetFile?: string;
}

export interface RunRecord {
  id: string;
  /** Keys the run's rows and results in the store. */
  ref: string;
  key: string;
  status: RunStatus;
  pass: number;
  total: number;
  /** The id of the backend's run. */
  target?: string;
  evaluationVersion?: number;
  spec: RunSpec;
  /** Why it failed or, on a run that ended otherwise, why a later pass could not begin. */
  failure?: RunFailure;
  /** As last fetched, with the run's own gates. */
  summary?: RunSummary;
  /** Part of the last pass's verdict, if that had a baseline. */
  baseline?: BaselineOutcome;
  /** The Temporal run id that opened the last pass. */
  execution?: string;
  createdAt: number;
  updatedAt: number;
}

/** Whether its rows are in the store. Until they are, a record only tells that the run is loading, or why that failed. */
export const isLoaded = ({ ref }: Pick<RunRecord, 'ref'>): boolean => ref !== NO_ROWS;

export const NO_ROWS = '';

/** How many of the dataset's rows it has. Its `total` counts each trial. */
export const datasetRowsOf = ({ total, spec }: RunRecord): number => total / (spec.trials ?? 1);
