import { parseArgs } from 'node:util';
import { EvalsError, messageOf } from '../errors/errors';
import { redact } from '../errors/secrets';
import { meaningOf } from '../steps/failures';
import { adviseDotenv } from './dotenv';
import { EXIT, hasVerdict, raiseExitCode } from './exit-codes';
import { note, plain, printJson } from './terminal';

/** Prints the error that ended a command, and sets the exit code by its type. */
export function explain(error: unknown): void {
  const isOurs = EvalsError.is(error);
  const stack = process.env.EVALS_DEBUG && error instanceof Error ? error.stack : undefined;
  const cause = !isOurs && error instanceof Error && error.cause !== undefined ? ` (${messageOf(error.cause)})` : '';
  note(`error: ${plain(redact(stack ?? messageOf(error) + cause))}`);
  printErrorAsJson(isOurs ? error.type : 'Error', messageOf(error) + cause);
  adviseDotenv(messageOf(error));
  raiseExitCode(isOurs && meaningOf(error.type).refusal ? EXIT.refused : EXIT.failed);
}

/** With `--json`, an error takes the place of the result. The flag is read here, since the parser may have stopped short of it. */
export function printErrorAsJson(type: string, message: string): void {
  if (hasVerdict() || parseArgs({ strict: false }).values.json === undefined) return;
  void printJson({ error: { type, message: redact(message) } });
}
