import type { RowChoice } from '../steps/inputs';
import { listIds } from '../text/text';
import type { RunReader } from './reader';

const MAX_IDS = 5;

/** The part of an input that chooses rows, if it has one. */
export function choiceOf({ only, where, failedIn, sample }: RowChoice): RowChoice | undefined {
  const conditions = Object.keys(where ?? {}).length > 0 ? where : undefined;
  return (only ?? conditions ?? failedIn ?? sample) === undefined
    ? undefined
    : { only, where: conditions, failedIn, sample };
}

/** Whether it names rows. A sample, like a limit, only takes fewer of them. */
export const namesRows = ({ only, where, failedIn }: RowChoice = {}): boolean =>
  (only ?? where ?? failedIn) !== undefined;

/** As in `--where topic=billing --failed-in @latest`. */
export function choiceText({ only, where = {}, failedIn, sample }: RowChoice): string {
  return [
    ...(only === undefined ? [] : [`--only ${listIds(only, MAX_IDS, String)}`]),
    ...Object.entries(where).flatMap(([name, values]) => [values].flat().map((value) => `--where ${name}=${value}`)),
    ...(failedIn === undefined ? [] : [`--failed-in ${failedIn}`]),
    ...(sample === undefined ? [] : [`--sample ${sample}`]),
  ].join(' ');
}

/** The flags by which a run took only a part of its dataset, if it did. */
export function partText({ choice, limit, summary: { rows, trials = 1 } }: RunReader): string | undefined {
  const flags = [
    ...(choice === undefined ? [] : [choiceText(choice)]),
    ...(limit === rows.total / trials ? [`--limit ${limit}`] : []),
  ];
  return flags.length === 0 ? undefined : flags.join(' ');
}
