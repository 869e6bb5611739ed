import { type Command } from 'commander';
import { duration, port } from './arguments';
import { FILES, from, RUN, taskQueue, withRunOptions, withWebOptions } from './shared';

export function addDeployCommands(program: Command): void {
  program
    .command('worker')
    .description('serve evaluations and monitors on a task queue until stopped')
    .argument('<files...>', FILES)
    .addOption(taskQueue())
    .option('--metrics <host:port>', 'serve Prometheus metrics there')
    .option('--grace <duration>', 'how long rows in progress get to finish on SIGTERM (default: 20s)', duration)
    .action(from(() => import('../commands/worker'), 'worker'));
  withRunOptions(program.command('start'))
    .description('start a run on deployed workers')
    .argument('<key>', "the evaluation's key")
    .addOption(taskQueue())
    .option('--wait', 'wait for the result, and exit by it')
    .action(from(() => import('../commands/start'), 'start'));
  program
    .command('cancel')
    .description('cancel a run and its batches, keeping its finished rows')
    .argument('<run>', RUN)
    .option('--file <file>', 'for batches that a run has left open: its definition, in place of the recorded file')
    .action(from(() => import('../commands/cancel'), 'cancel'));
  withWebOptions(program.command('dev'))
    .description('run Temporal with its UI, a worker, schedules, the trace intake and the dashboard')
    .argument('<files...>', FILES)
    .addOption(taskQueue())
    .option('--temporal-port <port>', '(default: 7233, or a free one)', port)
    .option('--ui-port <port>', '(default: 8233, or a free one)', port)
    .action(from(() => import('../commands/dev'), 'dev'));
  withWebOptions(program.command('serve'))
    .description('serve the trace intake and the dashboard')
    .action(from(() => import('../commands/serve'), 'serve'));
}
