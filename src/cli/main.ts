#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { messageOf } from '../errors/errors';
import { redact } from '../errors/secrets';
import { warn } from '../errors/warn';
import { blameCurrentCall } from '../engine/row/call';
import { loadDotenv } from './dotenv';
import { endCommand, refuseOtherEndings } from './ending';
import { EXIT, hasVerdict, raiseExitCode } from './exit-codes';
import { explain } from './explain';
import { isSupervised, startHeartbeats } from './supervisor/child';
import { needsSupervisor, supervise } from './supervisor/parent';
import { escapeOutputOfCalls, flushOutput, note, outliveStreams, whyStdoutFailed } from './terminal';

/** A reader that went away has seen enough. Any other loss of output fails a command that had nothing else to give. */
function explainLostOutput(): void {
  const error = whyStdoutFailed();
  if (error === undefined || error.code === 'EPIPE') return;
  note(`${hasVerdict() ? 'warning' : 'error'}: cannot write to stdout: ${error.message}`);
  if (!hasVerdict()) raiseExitCode(EXIT.failed);
}

async function runCommand(): Promise<void> {
  const args = process.argv.slice(2);
  // A child inherits the variables of --dotenv.
  if (isSupervised) startHeartbeats();
  else loadDotenv();
  if (!isSupervised && needsSupervisor(args)) raiseExitCode(await supervise(args));
  else await (await import('./program')).runProgram();
}

async function main(): Promise<void> {
  await runCommand().catch(explain);
  await flushOutput();
  explainLostOutput();
  // A task that never settled may still hold a socket or a timer.
  endCommand();
}

// On a large machine V8 lets a heap reach four times its live size, so a long run would look like a leak.
setFlagsFromString('--heap-growing-percent=30');
outliveStreams();
escapeOutputOfCalls();
refuseOtherEndings();

// A promise that a task left behind must not take the other rows down with it.
process.on('unhandledRejection', (error) => warn(`nothing awaited a promise that failed: ${redact(messageOf(error))}`));

// Nor may an exception from one of its callbacks, such as a child process's `error` event that has no listener.
process.on('uncaughtException', (error) => {
  if (blameCurrentCall(error)) {
    warn(`nothing caught an error of a task or a scorer: ${redact(messageOf(error))}`);
    return;
  }
  explain(error);
  endCommand();
});

void main();
