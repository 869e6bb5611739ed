import { type Command, Option } from 'commander';
import { condition, positiveInteger, repeated } from './arguments';
import { append, by, dataset, from, json, rowStatus, RUN_OR_BUNDLE } from './shared';

export function addReadCommands(program: Command): void {
  program
    .command('list')
    .description('list runs, newest first')
    .option('--key <key>', 'only those of this evaluation or monitor')
    .addOption(new Option('--status <status>', 'only those').choices(['running', 'completed', 'failed', 'cancelled']))
    .option('--limit <runs>', 'how many (default: 50, or all with --json)', positiveInteger)
    .addOption(json('runs'))
    .action(from(() => import('../commands/list'), 'list'));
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
    .addOption(
      new Option('--where <name=value>', 'only the rows with this metadata field or variable; repeatable')
        .argParser(condition)
        .implies({ rows: true }),
    )
    .addOption(new Option('--label <label>', 'only the rows with this kind of failure').implies({ rows: true }))
    .addOption(
      new Option('--limit <rows>', 'print the first so many rows').argParser(positiveInteger).implies({ rows: true }),
    )
    .addOption(by().conflicts(['rows', 'status', 'only', 'where', 'label', 'limit', 'csv']))
    .addOption(json('the summary, the rows or the slices'))
    .addOption(new Option('--csv', 'print the rows as CSV').implies({ rows: true }).conflicts('json'))
    .addOption(dataset('the rows').implies({ rows: true }).conflicts(['csv', 'by']))
    .addOption(append({ rows: true }))
    .action(from(() => import('../commands/show'), 'show'));
  program
    .command('report')
    .description('export a run as a bundle with an HTML report')
    .argument('<run>', RUN_OR_BUNDLE)
    .argument('<dir>', 'a new or empty folder, or an earlier bundle')
    .addOption(json("the bundle's location"))
    .action(from(() => import('../commands/report'), 'report'));
  program
    .command('compare')
    .description('test whether a run is better or worse than another; exits with 1 on a regression')
    .argument('<base>', RUN_OR_BUNDLE)
    .argument('<candidates...>', 'the same; several make one table, and two folders of bundles are matched by key')
    .option('--key <key>', 'compare only this evaluation of the folders; repeatable', repeated)
    .option('--html <file>', 'write the comparison as a page')
    .addOption(by())
    .addOption(json('comparisons'))
    .action(from(() => import('../commands/compare'), 'compare'));
}
