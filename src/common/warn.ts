import { plain } from './text';

/** Tells the user of something that does not stop the work. */
export function warn(message: string): void {
  process.stderr.write(`warning: ${plain(message)}\n`);
}
