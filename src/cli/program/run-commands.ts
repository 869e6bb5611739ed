import { type Command, Option } from 'commander';
import { repeated } from './arguments';
import {
  allowChanged,
  FILES,
  from,
  json,
  label,
  RUN,
  RUN_OR_BUNDLE,
  waitForSummary,
  withPayingOptions,
  withRunOptions,
} from './shared';

export function addRunCommands(program: Command): void {
  program
    .command('init')
    .description('write a small evaluation that runs with no key')
    .argument('[file]', 'where to write it', 'hello.eval.ts')
    .action(from(() => import('../commands/init'), 'init'));
  withRunOptions(program.command('run'))
    .description('run evaluations on a worker of their own')
    .argument('<files...>', FILES)
    .option('--key <key>', 'run only this evaluation; repeatable', repeated)
    .addOption(new Option('--watch', 'run again, with the cache, when the code or the dataset changes').conflicts('id'))
    .action(from(() => import('../commands/run'), 'run'));
  withPayingOptions(program.command('retry'))
    .description("redo a run's errors and pending rows")
    .argument('<run>', RUN)
    .option('--file <file>', 'run it here, with this file, in place of the recorded file or task queue')
    .addOption(allowChanged())
    .addOption(waitForSummary())
    .addOption(json('the run'))
    .action(from(() => import('../commands/retry'), 'retry'));
  withPayingOptions(program.command('rescore'))
    .description("score a run's stored outputs with today's scorers, as a new run")
    .argument('<run>', RUN_OR_BUNDLE)
    .option('--file <file>', 'run it here, with this file, in place of the recorded file or task queue')
    .option('--id <id>', "the new run's id")
    .addOption(label())
    .addOption(waitForSummary())
    .addOption(json('the run'))
    .action(from(() => import('../commands/retry'), 'rescore'));
}
