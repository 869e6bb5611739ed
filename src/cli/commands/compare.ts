import { type CompareOptions, compareRuns } from '../../analysis/compare-runs';
import { sliceComparison } from '../../analysis/slices';
import { warn } from '../../common/warn';
import type * as Html from '../../report/html/comparison';
import { junit } from '../../report/junit';
import { comparisonSection, markdown } from '../../report/markdown';
import { verdictOfComparison } from '../../runs/verdict';
import { checkOutputFiles, writeOutputFile } from '../../runtime/export-files';
import { openBaselines, openRuns } from '../../runtime/open-run';
import { Session } from '../../runtime/session';
import { comparisonText } from '../comparison-text';
import { exitBy } from '../exit-codes';
import { comparedSlicesText } from '../slice-text';
import { oneLine, paint, print, printJson } from '../terminal';

interface Options extends CompareOptions {
  by?: string;
  junit?: string;
  markdown?: string;
  html?: string;
  json?: boolean;
}

export function compare(baseReference: string, candidateReference: string, options: Options): Promise<void> {
  const { alpha, minPaired, by } = options;
  return Session.use(async (session) => {
    const candidates = await openRuns(session, candidateReference);
    const wanted = candidates.map(({ summary: { key, runId } }) => ({ key, id: runId }));
    const baselines = await openBaselines(session, baseReference, wanted);
    await checkOutputFiles({ html: options.html, junit: options.junit, markdown: options.markdown });

    const all: Html.ComparisonProps[] = [];
    for (const candidate of candidates) {
      const { key } = candidate.summary;
      const base = baselines.get(key);
      if (base === undefined) {
        warn(`the baseline has no run of "${key}".`);
        continue;
      }
      const { comparison, readChanges } = await compareRuns(base, candidate, { alpha, minPaired });
      const changes = await readChanges();
      // A page finds its own fields when none is named.
      const slicings = (by ?? options.html) === undefined ? [] : await sliceComparison(base, candidate, by);
      const asked = by === undefined ? [] : slicings;
      if (options.json) await printJson({ ...comparison, slices: asked[0]?.slices });
      else await print(text({ comparison, changes, slicings: asked }, all.length > 0));
      all.push({ comparison, changes, slicings });
      exitBy(verdictOfComparison(comparison));
    }
    await writeFiles(all, options);
  });
}

function text({ comparison, changes, slicings }: Html.ComparisonProps, followsAnother: boolean): string {
  const { key, runId } = comparison.candidate;
  const { title, reasons } = verdictOfComparison(comparison);
  return [
    `${followsAnother ? '\n' : ''}${paint('bold', oneLine(key, 128))}  ${paint('dim', `run ${oneLine(runId, 200)}`)}`,
    comparisonText(comparison, changes),
    ...slicings.map(comparedSlicesText),
    comparison.passed
      ? paint('green', `✓ ${title}.`)
      : reasons.map((reason) => `${paint('red', '✗')} ${oneLine(reason, 300)}`).join('\n'),
  ].join('\n\n');
}

async function writeFiles(all: Html.ComparisonProps[], options: Options): Promise<void> {
  if (options.html !== undefined) {
    const { comparisonPage } = await import('../../report/html/comparison');
    await writeOutputFile(options.html, [comparisonPage(all)]);
  }
  const comparisons = all.map(({ comparison }) => comparison);
  if (options.junit !== undefined) await writeOutputFile(options.junit, junit([], comparisons));
  if (options.markdown !== undefined) {
    const sections = all.map(({ comparison, changes }) => comparisonSection(comparison, changes));
    await writeOutputFile(options.markdown, [markdown(sections)]);
  }
}
