import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Command, CommanderError } from 'commander';
import { EXIT, raiseExitCode } from '../exit-codes';
import { printErrorAsJson } from '../explain';
import { addCiOptions, guardingReports } from './ci-options';
import { addDeleteCommands } from './delete-commands';
import { addDeployCommands } from './deploy-commands';
import { addJudgeCommands } from './judge-commands';
import { addMonitorCommands } from './monitor-commands';
import { addReadCommands } from './read-commands';
import { addRunCommands } from './run-commands';

function packageVersion(): string {
  return (JSON.parse(readFileSync(resolve(__dirname, '../../../package.json'), 'utf8')) as { version: string }).version;
}

export async function runProgram(): Promise<void> {
  try {
    await guardingReports(() => createProgram().parseAsync());
  } catch (error) {
    // Commander has printed its help or its complaint.
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return;
    const isHelp = error.code === 'commander.help';
    printErrorAsJson('InvalidInput', isHelp ? 'A command is missing.' : error.message.replace(/^error: /, ''));
    raiseExitCode(EXIT.refused);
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
