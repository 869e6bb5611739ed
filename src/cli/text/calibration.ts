import type { Calibration, Disagreement } from '../../analysis/calibration';
import * as wording from '../../report/calibration-wording';
import { rowName } from '../../runs/trials';
import { formatFigure } from '../../text/figures';
import { formatCount, oneLine, paint, plain, table } from '../terminal';

const MAX_LISTED = 20;
const WIDTH = 300;
const COLOURS = { good: 'green', bad: 'red', open: 'yellow' } as const;

export function calibrationText(calibration: Calibration): string {
  const { scorer, confusion, annotated } = calibration;
  const { tp, fn, fp, tn } = confusion;
  const { tone, text } = wording.findingOf(calibration);
  const heading = `${paint('bold', oneLine(scorer.name, 128))}: ${oneLine(wording.annotatedText(calibration), WIDTH)}`;
  const matrix = table(
    ['', 'Judge passes', 'Judge fails'],
    [
      ['People pass', formatCount(tp), formatCount(fn)],
      ['People fail', formatCount(fp), formatCount(tn)],
    ],
  );
  const figures = table(
    ['', 'Value', '95% interval', ''],
    wording
      .figuresOfCalibration(calibration)
      .map(({ name, value, interval, meaning }) => [name, value, interval, meaning]),
  );
  // The conclusion comes last, where it stays on the screen.
  const conclusion = [paint(COLOURS[tone], text), ...wording.remarksOf(calibration).map(plain)].join('\n');
  const evidence = annotated === 0 ? [] : [...disagreementSections(calibration), matrix, figures];
  return [heading, ...evidence, conclusion].join('\n\n');
}

function disagreementSections({ disagreements, confusion: { fp, fn }, scorer }: Calibration): string[] {
  const listed = disagreements.slice(0, MAX_LISTED).map((row) => disagreementText(row, scorer.threshold));
  const more = fp + fn - listed.length;
  return more > 0 ? [...listed, `… and ${formatCount(more)} more. The run's page lists more of them.`] : listed;
}

function disagreementText(row: Disagreement, threshold: number): string {
  const { input, output, score, reason, peoplePass } = row;
  const field = (name: string, text: string): string => `  ${paint('dim', name.padEnd(6))}  ${oneLine(text, WIDTH)}`;
  const verdicts = peoplePass ? 'People pass, the judge fails' : 'People fail, the judge passes';
  return [
    `${verdicts}  ${paint('dim', oneLine(rowName(row)))}`,
    field('input', input),
    field('output', output),
    field('judge', `${formatFigure(score, { threshold })}${reason === undefined ? '' : ` (${reason})`}`),
    ...wording.notesOf(row).map((note) => field('note', note)),
  ].join('\n');
}
