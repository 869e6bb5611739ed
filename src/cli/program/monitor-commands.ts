import { type Command } from 'commander';
import { positiveInteger, repeated, time } from './arguments';
import { append, attribute, dataset, FILES, from, json, label, rowStatus, taskQueue, withWindow } from './shared';

export function addMonitorCommands(program: Command): void {
  const monitor = program.command('monitor').description('schedule monitors and evaluations, and run monitors');
  monitor
    .command('apply')
    .description('create or update schedules; a paused one stays paused')
    .argument('<files...>', FILES)
    .addOption(taskQueue())
    .action(from(() => import('../commands/monitor'), 'apply'));
  monitor
    .command('list')
    .description('list schedules')
    .addOption(json('schedules'))
    .action(from(() => import('../commands/monitor'), 'list'));
  const byKey = (name: string, description: string) =>
    monitor.command(name).description(description).argument('<key>', 'the key of the monitor or evaluation');
  byKey('pause', "stop scheduling; a monitor's windows that pass will need a backfill").action(
    from(() => import('../commands/monitor'), 'pause'),
  );
  byKey('resume', 'schedule again').action(from(() => import('../commands/monitor'), 'resume'));
  byKey('trigger', "run an evaluation now, or a monitor's window that ends now").action(
    from(() => import('../commands/monitor'), 'trigger'),
  );
  byKey('delete', 'delete the schedule, keeping its runs and scores').action(
    from(() => import('../commands/monitor'), 'remove'),
  );
  withWindow(byKey('backfill', 'run the scheduled windows that cover a past time')).action(
    from(() => import('../commands/monitor'), 'backfill'),
  );
  withWindow(monitor.command('run'))
    .description('score one window now, with no schedule')
    .argument('<file>', 'a file with monitors')
    .option('--key <key>', 'run only this monitor; repeatable', repeated)
    .option('--id <id>', "the run's id; an existing run is continued")
    .addOption(label())
    .addOption(json('runs'))
    .action(from(() => import('../commands/run'), 'runMonitors'));
  monitor
    .command('test')
    .description('send a sample to each destination')
    .argument('<file>', 'a file with monitors or scheduled evaluations')
    .option('--key <key>', 'test only this one')
    .action(from(() => import('../commands/monitor-test'), 'test'));

  const traces = program.command('traces').description('import, find and inspect traces');
  traces
    .command('import')
    .description('store OTLP JSON, Tempo or Jaeger exports, or workflow histories')
    .argument('<files...>')
    .addOption(json('what each file added'))
    .action(from(() => import('../commands/traces'), 'importFiles'));
  traces
    .command('list')
    .description("list the store's traces or a monitor's, the latest first")
    .option('--since <time>', 'only those from this time on, or from a duration ago such as 2h', time)
    .addOption(attribute())
    .option('--monitor <key>', 'list the traces that this monitor took, with their scores')
    .addOption(rowStatus('with --monitor, only those'))
    .option('--label <label>', 'with --monitor, only those with this kind of failure')
    .option('--limit <traces>', 'how many (default: 50, or all with --json and --dataset)', positiveInteger)
    .addOption(json('traces'))
    .addOption(dataset('them'))
    .addOption(append())
    .action(from(() => import('../commands/list-traces'), 'listTraces'));
  traces
    .command('show')
    .description('print a trace as filters and scorers get it')
    .argument('<id>', "the trace's id")
    .option('--file <file>', "read it from the source of this file's monitor, in place of the store")
    .addOption(json('the trace'))
    .addOption(dataset('it'))
    .addOption(append())
    .action(from(() => import('../commands/traces'), 'show'));
}
