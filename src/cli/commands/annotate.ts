import { MIN_SAMPLE, surveyRows } from '../../analysis/annotated-rows';
import { importAnnotations, type ImportOptions } from '../../annotation-import/import-annotations';
import { isBundle } from '../../bundle/load-bundle';
import { openRun } from '../../client/open-run';
import { Session } from '../../client/session';
import { invalidInput } from '../../errors/errors';
import { warn } from '../../errors/warn';
import { sheetLines } from '../../report/annotation-sheet';
import type { RunReader } from '../../runs/reader';
import { plural, shellWord } from '../../text/text';
import { formatCount, note, print } from '../terminal';

interface Options extends ImportOptions {
  sample?: number;
}

export function annotate(reference: string, file: string | undefined, options: Options): Promise<void> {
  const { scorer, sample } = options;
  if ((file === undefined) === (sample === undefined))
    throw invalidInput('Give either --sample N, to print rows to annotate, or a file of annotations to import.');
  return Session.use(async (session) => {
    const run = await openRun(session, reference);
    await (file === undefined ? printSample(run, scorer, sample) : importFile(session, run, file, options));
  });
}

async function printSample(run: RunReader, scorer: string, size?: number): Promise<void> {
  const { upcoming, scored, pending } = await surveyRows(run, scorer, size);
  if (pending > 0) warn(`the run has yet to score ${plural(pending, 'row')}, which this sample cannot hold.`);
  for (const line of await sheetLines(run, upcoming)) await print(line);
  if (upcoming.length === 0) note(`No row is left to annotate, of the ${formatCount(scored)} that have a score.`);
}

async function importFile(session: Session, run: RunReader, file: string, options: Options): Promise<void> {
  if (isBundle(run)) {
    throw invalidInput(
      'A bundle stays as it was exported. Annotate its run, or first bring it into the store with ' +
        `"temporal-evals rescore ${shellWord(run.name)}".`,
    );
  }
  const { stored, replaced, blank, noLongerRandom } = await importAnnotations(
    await session.store(),
    run,
    file,
    options,
  );
  if (noLongerRandom > 0)
    warn(`the random sample lost ${plural(noLongerRandom, 'row')}. To keep it whole, import again with --random.`);
  const { annotated, scored, sample } = await surveyRows(run, options.scorer);
  const counts = [
    `Imported ${plural(stored, 'annotation')}`,
    replaced > 0 && `${formatCount(replaced)} in place of earlier ones`,
    blank > 0 && `and left ${plural(blank, 'blank row')} for later`,
  ];
  const sampleText =
    sample.length > 0
      ? `The random sample has ${plural(sample.length, 'row')}.`
      : `There is no random sample yet: it takes the first ${MIN_SAMPLE} rows that --sample prints.`;
  await print(
    [
      `${counts.filter(Boolean).join(', ')}.`,
      `Annotated: ${formatCount(annotated.length)} of ${plural(scored, 'scored row')}. ${sampleText}`,
      `Next: temporal-evals calibrate ${shellWord(run.name)} --scorer ${shellWord(options.scorer)}`,
    ].join('\n'),
  );
}
