import { blameCurrentCall } from '../engine/row/call';
import { EXIT, exitCode } from './exit-codes';
import { isSupervised, report } from './supervisor/child';
import { note } from './terminal';

let isEnding = false;

/** The one way in which a command ends. */
export function endCommand(code = exitCode()): never {
  isEnding = true;
  report({ isDone: true });
  process.exit(code);
}

/** Makes any other end a failure: a `process.exit` in a user's code, or a wait for what can never come. */
export function refuseOtherEndings(): void {
  process.on('exit', (code) => {
    if (isEnding) return;
    const isRow = blameCurrentCall(new Error('The process is ending.'));
    if (isRow && isSupervised) {
      report({ exitedWith: code });
    } else if (isRow) {
      note(`error: a task or a scorer called process.exit(${code}).`);
    } else {
      note(
        `error: the command ended before its work was done. Code that it loaded called process.exit(${code}), or waits for something that cannot come.`,
      );
      report({ isDone: true });
    }
    process.exitCode = EXIT.failed;
  });
}
