import { invalidDefinition } from '../errors/errors';

// `retry` loads the file in which a run was defined. If that is a script which calls `evaluate`, merely loading it
// would pay for a whole new run.
let isForbidden = false;

export function forbidEvaluate(): void {
  isForbidden = true;
}

export function assertMayEvaluate(): void {
  if (!isForbidden) return;
  throw invalidDefinition(
    'A file that the command line loads cannot call evaluate(). Export the definition from a file of its own ' +
      '(retry takes it as --file), or continue a run from code with evaluate(definition, { id }).',
  );
}
