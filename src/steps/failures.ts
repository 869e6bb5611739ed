const REFUSALS = [
  'InvalidInput',
  'InvalidDefinition',
  'InvalidDataset',
  'InvalidBundle',
  'NotComparable',
  'UnknownKey',
  'ConfigurationChanged',
  'RunNotFound',
  'RunInProgress',
  'StoreTooNew',
  'CannotListen',
  // Before a run exists, this is a dataset's own code that threw.
  'StepFailed',
];

/** Whether a failure of this type, with no run to show for it, means that the request was wrong. */
export const isRefusal = (type: string): boolean => REFUSALS.includes(type);
