import { endCommand } from './ending';
import { EXIT } from './exit-codes';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
/** A wrapper such as npm passes on the Ctrl-C that the terminal has already sent, so one press can arrive twice. */
const ECHO_MS = 500;

/** Calls `stop` on the first SIGINT or SIGTERM, and exits on a later one. Gives the function that stops listening. */
export function onStopSignal(stop: (signal: NodeJS.Signals) => void): () => void {
  let firstAt: number | undefined;
  const listener = (signal: NodeJS.Signals): void => {
    if (firstAt === undefined) {
      firstAt = Date.now();
      stop(signal);
    } else if (Date.now() - firstAt > ECHO_MS) {
      endCommand(EXIT.failed);
    }
  };
  for (const signal of SIGNALS) process.on(signal, listener);
  return () => SIGNALS.forEach((signal) => process.off(signal, listener));
}

export const stopSignal = (): Promise<unknown> => new Promise((resolve) => onStopSignal(resolve));
