interface Meaning {
  /** The request itself was wrong, so a command exits with 2. Any other failure makes it exit with 3. */
  refusal?: true;
  /** A step that throws it is tried again, since another worker may do better. */
  retried?: true;
  /** A task or a scorer that throws it halts the run, so its message completes "The run halted because…" and holds no row's data. */
  halts?: true;
}

/** Every type of failure that this package raises, and what it means for retries and exit codes. */
const FAILURES = {
  // The request.
  InvalidInput: { refusal: true },
  InvalidDefinition: { refusal: true },
  InvalidDataset: { refusal: true },
  InvalidBundle: { refusal: true },
  NotComparable: { refusal: true },
  UnknownKey: { refusal: true },
  ConfigurationChanged: { refusal: true },
  RunNotFound: { refusal: true },
  RunInProgress: { refusal: true },
  CannotListen: { refusal: true },
  StoreTooNew: { refusal: true, retried: true },
  // It refuses only while rows load, when it is a dataset's own code that threw.
  StepFailed: { refusal: true },

  // One row.
  InvalidOutput: {},
  InvalidExpectedOutput: {},
  InvalidScore: {},
  InvalidCheckpoint: {},
  InvalidRecording: {},
  EvidenceTooLarge: {},
  SecretMasked: {},
  ScorerTooSlow: {},
  TextTooLong: {},
  SessionTooLarge: {},
  RowFailed: {},
  RowRetrying: {},
  RowWaiting: {},

  // An agent's workflow.
  NoAgentWorker: { halts: true },
  WorkflowFailed: {},
  WorkflowTimedOut: {},
  WorkflowStopped: {},
  UnreadableHistory: {},
  HistoryExpired: {},

  // A worker, or what it needs.
  WorkerLost: {},
  WorkerStopped: {},
  StoreUnavailable: { retried: true },
  Error: {},
  StoreLost: {},
  StoreDamaged: {},
  TemporalUnavailable: {},
  CannotWrite: {},

  // Another service.
  UpstreamFailed: {},
  UpstreamRefused: {},
  UnexpectedResponse: {},
  EvaluationConflict: {},

  // A request to the trace intake.
  TooLarge: {},
  UnsupportedMedia: {},

  // A whole run.
  NoRowsPersisted: {},
  TooFewRowsPersisted: {},
  RunHalted: { halts: true },
  PassSuperseded: {},
  RunNotCreated: {},
  WasReset: {},
  Cancelled: {},
  Terminated: {},
  TimedOut: {},
  Interrupted: {},
} satisfies Record<string, Meaning>;

export type FailureType = keyof typeof FAILURES;

export interface OwnFailure {
  type: FailureType;
  message: string;
}

/** A type from a user's own step or from a newer version has no special meaning. */
export const meaningOf = (type: string): Meaning =>
  Object.hasOwn(FAILURES, type) ? FAILURES[type as FailureType] : {};
