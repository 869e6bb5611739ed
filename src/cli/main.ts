#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { blameCurrentCall } from '../engine/row/stray-errors';
import { EvalsError, messageOf } from '../common/errors';
import { redact } from '../common/secrets';
import { meaningOf } from '../steps/failures';
import { EXIT, raiseExitCode } from './exit-codes';
import { createProgram } from './program';
import { flushOutput, note, plain } from './terminal';

function explain(error: unknown): void {
  if (error instanceof CommanderError) {
    raiseExitCode(error.exitCode === 0 ? EXIT.passed : EXIT.refused);
    return;
  }
  const isOurs = EvalsError.is(error);
  const stack = process.env.EVALS_DEBUG && error instanceof Error ? error.stack : undefined;
  const cause = !isOurs && error instanceof Error && error.cause !== undefined ? ` (${messageOf(error.cause)})` : '';
  note(`error: ${plain(redact(stack ?? messageOf(error) + cause))}`);
  raiseExitCode(isOurs && meaningOf(error.type).refusal ? EXIT.refused : EXIT.failed);
}

// On a large machine V8 lets a heap reach four times its live size, so a long run would look like a leak.
setFlagsFromString('--heap-growing-percent=30');

// A reader such as `head` has seen enough.
process.stdout.on('error', () => process.exit());
// A promise that a task left behind must not take the other rows down with it.
process.on('unhandledRejection', (error) =>
  note(`warning: nothing awaited a promise that failed: ${plain(redact(messageOf(error)))}`),
);

// Nor may an exception from one of its callbacks, such as a child process's `error` event that has no listener.
process.on('uncaughtException', (error) => {
  if (blameCurrentCall(error)) {
    note(`warning: nothing caught an error of a task or a scorer: ${plain(redact(messageOf(error)))}`);
    return;
  }
  explain(error);
  process.exit();
});

void createProgram()
  .parseAsync()
  .catch(explain)
  .then(flushOutput)
  // A task that never settled may still hold a socket or a timer.
  .then(() => process.exit());
