import { endsWithAnswer, endsWithReply } from '../../datasets/conversation';
import { problemAt } from '../../datasets/messages';
import type { Row } from '../../datasets/row';
import { findUnfilled, placeholdersIn, renderedRow } from '../../datasets/template';
import type { Evaluation } from '../../definitions/evaluation';
import { invalidDataset } from '../../errors/errors';
import type { RunSpec } from '../../runs/run';
import { isBlank } from '../../scorers/built-in';

const USE_CONVERSATION = "Leave that message out, or use fromFile's option conversation in place of input";

/** Refuses the rows that are known to get a wrong score from a definition, before any call is paid for. */
export class RowChecks {
  private readonly promptNames: string[];
  private readonly rubrics: { where: string; names: string[] }[];
  private readonly asksModel: boolean;
  /** The scorers that need an expected output, and have not yet met a row with one. */
  private unserved: Evaluation['scorers'];

  constructor(
    private readonly definition: Evaluation,
    private readonly spec: RunSpec,
  ) {
    const prompt = spec.rescore === undefined ? spec.config.generation.messages : undefined;
    this.asksModel = prompt !== undefined;
    this.promptNames =
      spec.templateRules === 'own' ? (prompt ?? []).flatMap(({ content }) => placeholdersIn(content)) : [];
    this.unserved = definition.scorers.filter(({ needsExpectedOutput }) => needsExpectedOutput);
    this.rubrics = definition.scorers.map(({ name, rubric = '' }) => ({
      where: `the rubric of "${name}"`,
      names: placeholdersIn(rubric),
    }));
  }

  readonly check = (row: Row, place: string): void => {
    if (row.expectedOutput !== undefined)
      this.unserved = this.unserved.filter(({ skipsBlank }) => skipsBlank && isBlank(row.expectedOutput));
    const refusal = this.spec.rescore === undefined ? this.definition.task.checkRow?.(row) : undefined;
    const problem = refusal ?? this.findLeakedAnswer(row) ?? this.findMissingVariable(row);
    if (problem !== undefined) throw problemAt(place, problem);
  };

  /** For what only all the rows together can tell. */
  finish(): void {
    const [scorer] = this.unserved;
    if (scorer === undefined) return;
    throw invalidDataset(
      `The scorer "${scorer.name}" needs an expected output, and none of the run's rows has one. Give the rows an ` +
        "expectedOutput. For a file, name its column, as in fromFile(path, { input: 'question', expectedOutput: 'answer' }), " +
        "or { conversation: 'messages' } for chats.",
    );
  }

  private findLeakedAnswer(row: Row): string | undefined {
    if (this.spec.rescore !== undefined || !endsWithReply(row.input)) return undefined;
    const { input, expectedOutput } = renderedRow(row, this.spec);
    if (expectedOutput !== undefined) {
      return endsWithAnswer(input, expectedOutput)
        ? `the input's last message is the expected answer, so the task would be given it. ${USE_CONVERSATION}`
        : undefined;
    }
    // A task of one's own may well take a finished chat, as to grade it.
    return this.asksModel
      ? `the input ends with the assistant's reply, so the model would be given the answer. ${USE_CONVERSATION}. ` +
          'If it is only the start of a reply, give the row an expectedOutput'
      : undefined;
  }

  private findMissingVariable({ input, variables = {} }: Row): string | undefined {
    let problem = findUnfilled(this.promptNames, { input, ...variables }, 'the prompt');
    for (const { names, where } of this.rubrics) problem ??= findUnfilled(names, variables, where);
    return problem;
  }
}
