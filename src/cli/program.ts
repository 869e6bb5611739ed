import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Command, CommanderError, Option } from 'commander';
import { axis, condition, duration, kappa, pair, port, positiveInteger, repeated, time, trialCount } from './arguments';
import { addCiOptions } from './ci-options';
import { EXIT, raiseExitCode } from './exit-codes';

/** An action that loads its file only when it runs, so that no command pays for another's libraries. */
const from =
  <Name extends string>(load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>, name: Name) =>
  async (...args: unknown[]): Promise<void> =>
    (await load())[name](...(args as never[]));

function packageVersion(): string {
  return (JSON.parse(readFileSync(resolve(__dirname, '../../package.json'), 'utf8')) as { version: string }).version;
}

const RUN = 'an id, KEY@latest or KEY@latest:name=value';
const RUN_OR_BUNDLE = "an id, KEY@latest, KEY@latest:name=value or a bundle's folder";
const FILES = 'files whose default export is a definition or an array of them';

const json = (what: string) => new Option('--json', `print ${what} as JSON, one line each`);
const dataset = (what: string) =>
  new Option('--dataset', `print ${what} as JSON Lines that fromFile reads`).conflicts('json');
const rowStatus = (description: string) =>
  new Option('--status <status>', description).choices(['passed', 'failed', 'error', 'skipped', 'pending']);
const attribute = () =>
  new Option('--where <attribute=value>', 'take the traces with this attribute; repeatable').argParser(condition);
const by = () => new Option('--by <name>', 'give figures for each value of this metadata field or variable');
const taskQueue = () => new Option('--task-queue <name>', "the workers' task queue").default('temporal-evals');
const allowChanged = () => new Option('--allow-changed', 'continue a run although its configuration has changed');
const label = () => new Option('--label <name=value>', 'label the run; repeatable').argParser(pair);
const waitForSummary = () =>
  new Option('--wait-for-summary <duration>', 'wait until a remote backend has counted every row').argParser(duration);

function withCacheOptions(command: Command): Command {
  return command
    .option('--cache', "reuse earlier runs' model calls, whatever the definition says")
    .option('--no-cache', 'make every call anew, and keep none for later runs');
}

function withRunOptions(command: Command): Command {
  return withCacheOptions(command)
    .option('--id <id>', "the run's id; an existing run is continued")
    .option('--param <name=value>', "set one of the definition's params; repeatable", pair)
    .option('--matrix <name=a,b>', 'run each value of a param side by side; repeat it for every combination', axis)
    .addOption(label())
    .option('--only <id>', 'take the row with this id; repeatable', repeated)
    .option('--where <name=value>', 'take the rows with this metadata field or variable; repeatable', condition)
    .option('--failed-in <run>', "take the rows that failed or were errors in this run or bundle's folder")
    .option('--limit <rows>', 'take the first rows only', positiveInteger)
    .option('--trials <count>', 'run each row this often', trialCount)
    .addOption(allowChanged())
    .addOption(waitForSummary())
    .addOption(json('runs'));
}

function withWebOptions(command: Command): Command {
  return command
    .option('--host <address>', 'where to listen; any address but loopback needs a token', '127.0.0.1')
    .option('--port <port>', 'for the trace intake and the dashboard (default: 4318)', port)
    .addOption(new Option('--token <token>', 'the bearer token that requests must give').env('EVALS_TOKEN'))
    .option('--retention <duration>', 'how long spans are kept (default: 30d)', duration);
}

function withWindow(command: Command): Command {
  return command
    .requiredOption(
      '--from <time>',
      'the first trace time, included: in UTC unless it has an offset, or a duration ago',
      time,
    )
    .requiredOption('--to <time>', 'the last trace time, excluded: the same, or "now"', time);
}

export async function runProgram(): Promise<void> {
  try {
    await createProgram().parseAsync();
  } catch (error) {
    // Commander has printed its help or its complaint.
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) raiseExitCode(EXIT.refused);
  }
}

function createProgram(): Command {
  const program = new Command('temporal-evals')
    .description('LLM evaluations as typed Temporal workflow steps')
    .version(packageVersion())
    .addHelpText(
      'after',
      '\nExit codes: 0 passed, 1 missed a gate, 2 bad usage, definition or dataset, 3 the run failed.',
    )
    .exitOverride();
  addRunCommands(program.commandsGroup('Run:'));
  addReadCommands(program.commandsGroup('Read:'));
  addJudgeCommands(program.commandsGroup('Check a judge:'));
  addDeployCommands(program.commandsGroup('Deploy:'));
  addMonitorCommands(program.commandsGroup('Monitor:'));
  addDeleteCommands(program.commandsGroup('Delete:'));
  addDotenvOption(program);
  addCiOptions(program);
  return program.commandsGroup('Help:').helpCommand(true);
}

/** Only for the help and the parser: `main` has loaded the file by then. */
function addDotenvOption(command: Command): void {
  if (command.commands.length === 0) command.option('--dotenv <file>', 'set the variables of this file that are unset');
  command.commands.forEach(addDotenvOption);
}

function addRunCommands(program: Command): void {
  program
    .command('init')
    .description('write a small evaluation that runs with no key')
    .argument('[file]', 'where to write it', 'hello.eval.ts')
    .action(from(() => import('./commands/init'), 'init'));
  withRunOptions(program.command('run'))
    .description('run evaluations on a worker of their own')
    .argument('<files...>', FILES)
    .option('--key <key>', 'run only this evaluation')
    .addOption(new Option('--watch', 'run again, with the cache, when the code or the dataset changes').conflicts('id'))
    .action(from(() => import('./commands/run'), 'run'));
  withCacheOptions(program.command('retry'))
    .description("redo a run's errors and pending rows")
    .argument('<run>', RUN)
    .option('--file <file>', 'run it here, with this file, in place of the recorded file or task queue')
    .addOption(allowChanged())
    .addOption(waitForSummary())
    .addOption(json('the run'))
    .action(from(() => import('./commands/retry'), 'retry'));
  withCacheOptions(program.command('rescore'))
    .description("score a run's stored outputs with today's scorers, as a new run")
    .argument('<run>', RUN_OR_BUNDLE)
    .option('--file <file>', 'run it here, with this file, in place of the recorded file or task queue')
    .option('--id <id>', "the new run's id")
    .addOption(label())
    .addOption(waitForSummary())
    .addOption(json('the run'))
    .action(from(() => import('./commands/retry'), 'rescore'));
}

function addReadCommands(program: Command): void {
  program
    .command('list')
    .description('list runs, newest first')
    .option('--key <key>', 'only those of this evaluation or monitor')
    .addOption(new Option('--status <status>', 'only those').choices(['running', 'completed', 'failed', 'cancelled']))
    .option('--limit <runs>', 'how many (default: 50, or all with --json)', positiveInteger)
    .addOption(json('runs'))
    .action(from(() => import('./commands/list'), 'list'));
  program
    .command('show')
    .description("print a run's summary or its rows")
    .argument('<run>', RUN_OR_BUNDLE)
    .option('--rows', 'print each row with its output and scores')
    .addOption(rowStatus('only those rows').implies({ rows: true }))
    .addOption(
      new Option('--only <id>', 'print all of the row with this id; repeatable')
        .argParser(repeated)
        .implies({ rows: true }),
    )
    .addOption(by().conflicts(['rows', 'status', 'only', 'csv']))
    .addOption(json('the summary, the rows or the slices'))
    .addOption(new Option('--csv', 'print the rows as CSV').implies({ rows: true }).conflicts('json'))
    .addOption(dataset('the rows').implies({ rows: true }).conflicts(['csv', 'by']))
    .action(from(() => import('./commands/show'), 'show'));
  program
    .command('report')
    .description('export a run as a bundle with an HTML report')
    .argument('<run>', RUN_OR_BUNDLE)
    .argument('<dir>', 'a new or empty folder, or an earlier bundle')
    .addOption(json("the bundle's location"))
    .action(from(() => import('./commands/report'), 'report'));
  program
    .command('compare')
    .description('test whether a run is better or worse than another; exits with 1 on a regression')
    .argument('<base>', RUN_OR_BUNDLE)
    .argument('<candidates...>', 'the same; several make one table, and two folders of bundles are matched by key')
    .option('--html <file>', 'write the comparison as a page')
    .addOption(by())
    .addOption(json('comparisons'))
    .action(from(() => import('./commands/compare'), 'compare'));
}

function addJudgeCommands(program: Command): void {
  const scorer = () => new Option('--scorer <name>', 'the judge, or any other scorer').makeOptionMandatory();
  program
    .command('annotate')
    .description("print rows for people to pass or fail, or import people's verdicts")
    .argument('<run>', RUN)
    .argument('[file]', 'a dataset file with the columns id and value, and any of trial, note and author')
    .addOption(scorer())
    .option('--sample <rows>', "print the next rows of the run's random order as CSV", positiveInteger)
    .addOption(new Option('--random', "say that the file's rows were drawn at random").conflicts('sample'))
    .action(from(() => import('./commands/annotate'), 'annotate'));
  program
    .command('calibrate')
    .description('measure a judge against annotations, and correct its pass rate')
    .argument('<run>', RUN_OR_BUNDLE)
    .addOption(scorer())
    .option('--from <run>', 'take the annotations of another run that the same judge scored')
    .option('--min-kappa <kappa>', 'exit with 1 unless kappa reaches this', kappa)
    .addOption(json('the figures'))
    .action(from(() => import('./commands/calibrate'), 'calibrate'));
}

function addDeployCommands(program: Command): void {
  program
    .command('worker')
    .description('serve evaluations and monitors on a task queue until stopped')
    .argument('<files...>', FILES)
    .addOption(taskQueue())
    .option('--metrics <host:port>', 'serve Prometheus metrics there')
    .option('--grace <duration>', 'how long rows in progress get to finish on SIGTERM (default: 20s)', duration)
    .action(from(() => import('./commands/worker'), 'worker'));
  withRunOptions(program.command('start'))
    .description('start a run on deployed workers')
    .argument('<key>', "the evaluation's key")
    .addOption(taskQueue())
    .option('--wait', 'wait for the result, and exit by it')
    .action(from(() => import('./commands/start'), 'start'));
  program
    .command('cancel')
    .description('cancel a run, keeping its finished rows')
    .argument('<run>', RUN)
    .action(from(() => import('./commands/start'), 'cancel'));
  withWebOptions(program.command('dev'))
    .description('run Temporal with its UI, a worker, schedules, the trace intake and the dashboard')
    .argument('<files...>', FILES)
    .addOption(taskQueue())
    .option('--temporal-port <port>', '(default: 7233, or a free one)', port)
    .option('--ui-port <port>', '(default: 8233, or a free one)', port)
    .action(from(() => import('./commands/dev'), 'dev'));
  withWebOptions(program.command('serve'))
    .description('serve the trace intake and the dashboard')
    .action(from(() => import('./commands/serve'), 'serve'));
}

function addMonitorCommands(program: Command): void {
  const monitor = program.command('monitor').description('schedule and run monitors');
  monitor
    .command('apply')
    .description('create or update schedules; a paused one stays paused')
    .argument('<files...>', FILES)
    .addOption(taskQueue())
    .action(from(() => import('./commands/monitor'), 'apply'));
  monitor
    .command('list')
    .description('list schedules')
    .addOption(json('schedules'))
    .action(from(() => import('./commands/monitor'), 'list'));
  const byKey = (name: string, description: string) =>
    monitor.command(name).description(description).argument('<key>', "the monitor's key");
  byKey('pause', 'stop scheduling; the windows that pass will need a backfill').action(
    from(() => import('./commands/monitor'), 'pause'),
  );
  byKey('resume', 'schedule again').action(from(() => import('./commands/monitor'), 'resume'));
  byKey('trigger', 'run the window that ends now').action(from(() => import('./commands/monitor'), 'trigger'));
  byKey('delete', 'delete the schedule, keeping its runs and scores').action(
    from(() => import('./commands/monitor'), 'remove'),
  );
  withWindow(byKey('backfill', 'run the scheduled windows that cover a past time')).action(
    from(() => import('./commands/monitor'), 'backfill'),
  );
  withWindow(monitor.command('run'))
    .description('score one window now, with no schedule')
    .argument('<file>', 'a file with monitors')
    .option('--key <key>', 'run only this monitor')
    .option('--id <id>', "the run's id; an existing run is continued")
    .addOption(label())
    .addOption(json('runs'))
    .action(from(() => import('./commands/run'), 'runMonitors'));
  monitor
    .command('test')
    .description("send a sample to each of the monitors' destinations")
    .argument('<file>', 'a file with monitors')
    .option('--key <key>', 'test only this monitor')
    .action(from(() => import('./commands/monitor-test'), 'test'));

  const traces = program.command('traces').description('import, find and inspect traces');
  traces
    .command('import')
    .description('store the spans of OTLP JSON, Tempo or Jaeger exports')
    .argument('<files...>')
    .addOption(json('what each file added'))
    .action(from(() => import('./commands/traces'), 'importFiles'));
  traces
    .command('list')
    .description("list the store's traces or a monitor's, the latest first")
    .option('--since <time>', 'only those from this time on, or from a duration ago such as 2h', time)
    .addOption(attribute())
    .option('--monitor <key>', 'list the traces that this monitor took, with their scores')
    .addOption(rowStatus('with --monitor, only those'))
    .option('--limit <traces>', 'how many (default: 50, or all with --json and --dataset)', positiveInteger)
    .addOption(json('traces'))
    .addOption(dataset('them'))
    .action(from(() => import('./commands/list-traces'), 'listTraces'));
  traces
    .command('show')
    .description('print a trace as filters and scorers get it')
    .argument('<id>', "the trace's id")
    .option('--file <file>', "read it from the source of this file's monitor, in place of the store")
    .addOption(json('the trace'))
    .addOption(dataset('it'))
    .action(from(() => import('./commands/traces'), 'show'));
}

function addDeleteCommands(program: Command): void {
  const dryRun = () => new Option('--dry-run', 'say what would go, and delete nothing');
  program
    .command('delete')
    .description('delete runs that are not running')
    .argument('<runs...>', `each ${RUN}`)
    .addOption(dryRun())
    .action(from(() => import('./commands/delete'), 'deleteRuns'));
  program
    .command('prune')
    .description("delete old runs, cached replies and kept trace scores, but no evaluation's latest completed run")
    .requiredOption('--older-than <duration>', 'such as 90d', duration)
    .option('--key <key>', 'only those of this evaluation or monitor')
    .addOption(dryRun())
    .action(from(() => import('./commands/delete'), 'prune'));
  program
    .command('forget')
    .description("erase traces' spans and every copy of their text; scores and counts stay")
    .addOption(
      new Option('--trace <id>', 'take the trace with this id; repeatable').argParser(repeated).conflicts('where'),
    )
    .addOption(attribute())
    .addOption(dryRun())
    .action(from(() => import('./commands/delete'), 'forget'));
}
