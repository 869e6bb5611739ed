import { type Command, Option } from 'commander';
import { axis, condition, duration, pair, port, positiveInteger, repeated, time, trialCount } from './arguments';

/** An action that loads its file only when it runs, so that no command pays for another's libraries. */
export const from =
  <Name extends string>(load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>, name: Name) =>
  async (...args: unknown[]): Promise<void> =>
    (await load())[name](...(args as never[]));

export const RUN = 'an id, KEY@latest or KEY@latest:name=value';
export const RUN_OR_BUNDLE = "an id, KEY@latest, KEY@latest:name=value or a bundle's folder";
export const FILES = 'files whose default export is a definition or an array of them';

export const json = (what: string) => new Option('--json', `print ${what} as JSON, one line each`);
export const dataset = (what: string) =>
  new Option('--dataset', `print ${what} as JSON Lines that fromFile reads`).conflicts('json');
export const append = (implied: object = {}) =>
  new Option('--append <file>', 'with --dataset, add to this file the rows whose ids it lacks')
    .implies({ dataset: true, ...implied })
    .conflicts(['json', 'csv', 'by']);
export const rowStatus = (description: string) =>
  new Option('--status <status>', description).choices(['passed', 'failed', 'error', 'skipped', 'pending']);
export const attribute = () =>
  new Option('--where <attribute=value>', 'take the traces with this attribute; repeatable').argParser(condition);
export const by = () => new Option('--by <name>', 'give figures for each value of this metadata field or variable');
export const taskQueue = () => new Option('--task-queue <name>', "the workers' task queue").default('temporal-evals');
export const allowChanged = () =>
  new Option('--allow-changed', 'continue a run although its configuration has changed');
export const label = () => new Option('--label <name=value>', 'label the run; repeatable').argParser(pair);
export const waitForSummary = () =>
  new Option('--wait-for-summary <duration>', 'wait until a remote backend has counted every row').argParser(duration);

export function withPayingOptions(command: Command): Command {
  return command
    .option('--cache', "reuse earlier runs' model calls, whatever the definition says")
    .option('--no-cache', 'make every call anew, and keep none for later runs')
    .option('--batch-api', "send model calls through the provider's batch API: half the price, and up to a day")
    .option('--no-batch-api', 'call models directly, whatever the definition says');
}

export function withRunOptions(command: Command): Command {
  return withPayingOptions(command)
    .option('--id <id>', "the run's id; an existing run is continued")
    .option('--param <name=value>', "set one of the definition's params; repeatable", pair)
    .option('--matrix <name=a,b>', 'run each value of a param side by side; repeat it for every combination', axis)
    .addOption(label())
    .option('--only <id>', 'take the row with this id; repeatable', repeated)
    .option('--where <name=value>', 'take the rows with this metadata field or variable; repeatable', condition)
    .option('--failed-in <run>', "take the rows that failed or were errors in this run or bundle's folder")
    .option('--limit <rows>', 'take the first rows only', positiveInteger)
    .option('--sample <rows>', 'take this many rows, in a fixed random order', positiveInteger)
    .option('--stop-early', 'take the rows in that order, and stop once the verdict is settled')
    .option('--no-stop-early', 'take every row, whatever the definition says')
    .option('--trials <count>', 'run each row this often', trialCount)
    .addOption(allowChanged())
    .addOption(waitForSummary())
    .addOption(json('runs'));
}

export function withWebOptions(command: Command): Command {
  return command
    .option('--host <address>', 'where to listen; any address but loopback needs tokens', '127.0.0.1')
    .option('--port <port>', 'for the trace intake and the dashboard (default: 4318)', port)
    .addOption(new Option('--token <token>', 'opens the dashboard').env('EVALS_TOKEN'))
    .addOption(new Option('--intake-token <token>', 'lets applications send traces').env('EVALS_INTAKE_TOKEN'))
    .option('--no-intake', 'serve the dashboard alone')
    .option('--retention <duration>', 'how long spans are kept (default: 30d)', duration);
}

export function withWindow(command: Command): Command {
  return command
    .requiredOption(
      '--from <time>',
      'the first trace time, included: in UTC unless it has an offset, or a duration ago',
      time,
    )
    .requiredOption('--to <time>', 'the last trace time, excluded: the same, or "now"', time);
}
