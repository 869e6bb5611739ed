import { parseArgs } from 'node:util';
import { type Command, CommanderError, Option } from 'commander';
import { share, significance } from './arguments';

const WAITING = ['run', 'retry', 'rescore', 'start'];
const READING = ['show', 'report', 'compare'];

/** Each option, and the commands that take it. */
const options = (): [Option, string[]][] => [
  [
    new Option('--report <dir>', 'write a bundle with an HTML report; several runs go to <dir>/<key>'),
    [...WAITING, 'monitor run'],
  ],
  [new Option('--no-dashboard', 'leave report.html out of the bundle'), [...WAITING, 'report', 'monitor run']],
  [
    new Option('--baseline <run>', "compare with this run or bundle's folder; only gates that you set still apply"),
    [...WAITING, 'show', 'report'],
  ],
  [
    new Option('--alpha <level>', 'the significance level (default: 0.05)').argParser(significance),
    [...WAITING, ...READING],
  ],
  [
    new Option(
      '--min-paired <share>',
      "the share of the baseline's rows that must pair by id (default: 0.8)",
    ).argParser(share),
    [...WAITING, ...READING],
  ],
  [new Option('--junit <file>', 'write JUnit XML'), [...WAITING, ...READING, 'monitor run']],
  [
    new Option('--markdown <file>', 'write Markdown for a pull request comment or a job summary'),
    [...WAITING, ...READING, 'monitor run'],
  ],
];

/** Adds the options that compare and export runs. They come last, and so does their part of each command's help. */
export function addCiOptions(parent: Command, prefix = ''): void {
  for (const command of parent.commands) {
    const name = prefix + command.name();
    for (const [option, takers] of options()) if (takers.includes(name)) command.addOption(option.helpGroup('For CI:'));
    addCiOptions(command, `${name} `);
  }
}

/** Retracts earlier reports if the command is refused. It reads their paths itself, as the parser may be what refuses. */
export async function guardingReports(command: () => Promise<unknown>): Promise<unknown> {
  const text = { type: 'string', multiple: true } as const;
  const flags = { junit: text, markdown: text, html: text, report: text, key: text };
  const { values, positionals } = parseArgs({ options: flags, strict: false });
  const given = (name: keyof typeof flags) => values[name]?.filter((value) => typeof value === 'string');
  const [junit, markdown, html, report] = (['junit', 'markdown', 'html', 'report'] as const).map((name) =>
    given(name)?.at(-1),
  );
  if ((junit ?? markdown ?? html ?? report) === undefined) return command();

  const { retractingReports } = await import('../../exports/earlier-reports');
  const keys = positionals[0] === 'start' ? positionals.slice(1) : given('key');
  return retractingReports({ junit, markdown, html, report, keys }, () =>
    command().catch((error: unknown) => {
      // That is how the parser ends once it has printed the help.
      if (!(error instanceof CommanderError && error.exitCode === 0)) throw error;
    }),
  );
}
