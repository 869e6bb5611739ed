import { calibrate as calibrateScorer, type Calibration } from '../../analysis/calibration';
import { openRun } from '../../client/open-run';
import { Session } from '../../client/session';
import { whyKappaMisses } from '../../report/calibration-wording';
import { shellWord } from '../../text/text';
import { exitBy } from '../exit-codes';
import { note, paint, print, printJson } from '../terminal';
import { calibrationText } from '../text/calibration';

interface Options {
  scorer: string;
  from?: string;
  minKappa?: number;
  json?: boolean;
}

export function calibrate(reference: string, { scorer, from, minKappa, json }: Options): Promise<void> {
  return Session.use(async (session) => {
    const run = await openRun(session, reference);
    const other = from === undefined ? undefined : await openRun(session, from);
    const calibration = await calibrateScorer(run, scorer, other);
    await (json ? printJson(toJson(calibration)) : print(calibrationText(calibration)));
    if (!json && calibration.annotated === 0) {
      const command = `temporal-evals annotate ${shellWord((other ?? run).name)} --scorer ${shellWord(scorer)}`;
      await print(`To get rows to annotate: ${command} --sample 100 > sample.csv`);
    }
    if (minKappa === undefined) return;

    const miss = whyKappaMisses(calibration, minKappa);
    exitBy({ outcome: miss === undefined ? 'passed' : 'missed' });
    if (json && miss !== undefined) note(miss);
    if (!json)
      await print(`\n${miss ? `${paint('red', '✗')} ${miss}` : paint('green', `✓ Kappa reaches ${minKappa}.`)}`);
  });
}

function toJson({ scorer, annotated, confusion, tpr, tnr, kappa, judgeRate, corrected, whyNot }: Calibration) {
  const rates = { tpr: tpr?.rate ?? null, tnr: tnr?.rate ?? null };
  return { scorer: scorer.name, annotated, confusion, ...rates, kappa, judgeRate, corrected, whyNot };
}
