import { type Command, Option } from 'commander';
import { kappa, positiveInteger } from './arguments';
import { from, json, RUN, RUN_OR_BUNDLE } from './shared';

export function addJudgeCommands(program: Command): void {
  const scorer = () => new Option('--scorer <name>', 'the judge, or any other scorer').makeOptionMandatory();
  program
    .command('annotate')
    .description("print rows for people to pass or fail, or import people's verdicts")
    .argument('<run>', RUN)
    .argument('[file]', 'a dataset file with the columns id and value, and any of trial, note and author')
    .addOption(scorer())
    .option('--sample <rows>', "print the next rows of the run's random order as CSV", positiveInteger)
    .addOption(new Option('--random', "say that the file's rows were drawn at random").conflicts('sample'))
    .action(from(() => import('../commands/annotate'), 'annotate'));
  program
    .command('calibrate')
    .description('measure a judge against annotations, and correct its pass rate')
    .argument('<run>', RUN_OR_BUNDLE)
    .addOption(scorer())
    .option('--from <run>', 'take the annotations of another run that the same judge scored')
    .option('--min-kappa <kappa>', 'exit with 1 unless kappa reaches this', kappa)
    .addOption(json('the figures'))
    .action(from(() => import('../commands/calibrate'), 'calibrate'));
}
