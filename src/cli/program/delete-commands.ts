import { type Command, Option } from 'commander';
import { duration, repeated } from './arguments';
import { attribute, from, RUN } from './shared';

export function addDeleteCommands(program: Command): void {
  const dryRun = () => new Option('--dry-run', 'say what would go, and delete nothing');
  program
    .command('delete')
    .description('delete runs that are not running')
    .argument('<runs...>', `each ${RUN}`)
    .addOption(dryRun())
    .action(from(() => import('../commands/delete'), 'deleteRuns'));
  program
    .command('prune')
    .description("delete old runs, cached replies and kept trace scores, but no evaluation's latest completed run")
    .requiredOption('--older-than <duration>', 'such as 90d', duration)
    .option('--key <key>', 'only those of this evaluation or monitor')
    .addOption(dryRun())
    .action(from(() => import('../commands/delete'), 'prune'));
  program
    .command('forget')
    .description("erase traces' spans and every copy of their text; scores and counts stay")
    .addOption(
      new Option('--trace <id>', 'take the trace with this id; repeatable').argParser(repeated).conflicts('where'),
    )
    .addOption(attribute())
    .addOption(dryRun())
    .action(from(() => import('../commands/delete'), 'forget'));
}
