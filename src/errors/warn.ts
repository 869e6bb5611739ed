import { plain, withoutCiCommands } from '../text/text';

/** Tells the user of something that does not stop the work. */
export function warn(message: string): void {
  process.stderr.write(`warning: ${withoutCiCommands(plain(message))}\n`);
}

const given = new Set<string>();

/** For what every row of a run would repeat. */
export function warnOnce(message: string): void {
  if (!given.has(message)) warn(message);
  given.add(message);
}
