import { missedOnNewRows, newErrors, regressionOf, whyUnfinished } from '../runs/comparison-gates';
import { missedLimits } from '../runs/gates';
import { missedPairwise } from '../runs/pairwise';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { rowName } from '../runs/trials';
import { verdictOf } from '../runs/verdict';
import type { Comparison } from '../steps/comparison';
import { asText } from '../text/json';
import { escapeCharacter, oneLine, plain, plural } from '../text/text';
import { changeTable, type ComparisonView, comparisonView } from './views/comparison';
import { kindsTable } from './views/kinds';
import { type RunView, runView } from './views/run';
import { scorerTable } from './views/scorers';
import { DOCUMENT, say, sayTable, type TextTable } from './views/words';
import { clip, formatFigure, listIds } from './wording';

const MAX_TEXT = 2000;
/** For all rows of a file. GitLab refuses one of 30 MB. */
const ROW_BYTES = 28_000_000;
/** Room for the case of a passed row, at the longest id, less its key. */
const PASSED_BYTES = 600;

interface TestCase {
  name: string;
  seconds?: number;
  problem?: { tag: 'failure' | 'error' | 'skipped'; message: string; detail?: string };
}

/** XML 1.0 has no way at all to write most control characters, lone surrogates, U+FFFE and U+FFFF. */
const escape = (text: string): string =>
  plain(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, escapeCharacter)
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * A suite for each run, with a case for each row, and one for each comparison, with a case for each scorer.
 *
 * @param names By run id, for runs of one key, whose cases a CI service would otherwise merge. Default: the key.
 */
export async function* junit(
  runs: RunReader[],
  comparisons: Comparison[] = [],
  names = new Map<string, string>(),
): AsyncIterable<string> {
  const nameOf = ({ runId, key }: { runId: string; key: string }): string => names.get(runId) ?? key;
  yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="temporal-evals">\n';
  for (const run of runs) {
    const view = await runView(run);
    const name = nameOf(run.summary);
    yield* await rowSuite(view, name, ROW_BYTES / runs.length);
    yield suite(`${name}: run`, casesOfEnding(run));
    if (view.comparison !== undefined) yield comparisonSuite(view.comparison, name);
  }
  yield* comparisons.map((comparison) => comparisonSuite(comparisonView(comparison), nameOf(comparison.candidate)));
  yield '</testsuites>\n';
}

/** Past `budget` bytes, rows that did not pass lose their detail and then rows are left out, passed ones first. */
async function rowSuite(view: RunView, name: string, budget: number): Promise<string[]> {
  const { run, cost, facts, scorers, tables } = view;
  const { runId, rows } = run.summary;
  const problems = rows.total - rows.passed;
  const forProblems = problems === 0 ? 0 : budget - Math.min(budget / 2, rows.passed * (name.length + PASSED_BYTES));
  const bytesEach = forProblems / problems;
  const left = { passed: budget - forProblems, others: forProblems };
  const cases: string[] = [];
  let seconds = 0;
  for await (const row of run.rows()) {
    const one = caseOfRow(row);
    seconds += one.seconds ?? 0;
    const whole = testCase(name, one);
    const text = one.problem && Buffer.byteLength(whole) > bytesEach ? testCase(name, withoutDetail(one)) : whole;
    const side = row.status === 'passed' ? 'passed' : 'others';
    left[side] -= Buffer.byteLength(text);
    if (left[side] >= 0) cases.push(text);
  }

  const counts = { tests: rows.total, failures: rows.failed, errors: rows.error, skipped: rows.skipped + rows.pending };
  const timestamp = new Date(run.startedAt).toISOString().slice(0, 19);
  const leftOut = rows.total - cases.length;
  return [
    `  <testsuite${attributes({ name, ...counts, time: seconds.toFixed(3), timestamp })}>\n`,
    properties([
      ['runId', runId],
      ['cost', cost],
      ...facts
        .filter((fact) => fact.name !== 'Cost')
        .map((fact): Property => [fact.name.toLowerCase(), say(fact.text, DOCUMENT)]),
      ...[scorerTable(scorers), ...tables, kindsTable(view.kinds)].flatMap(propertiesOf),
    ]),
    ...cases,
    leftOut > 0
      ? `    <system-out>${plural(leftOut, 'row')} left out, to keep this file under 30 MB. The counts cover all.</system-out>\n`
      : '',
    '  </testsuite>\n',
  ];
}

const withoutDetail = ({ problem, ...rest }: TestCase): TestCase => ({
  ...rest,
  problem: problem && { tag: problem.tag, message: oneLine(problem.message, 80) },
});

const attributes = (values: Record<string, string | number>): string =>
  Object.entries(values)
    .map(([name, value]) => ` ${name}="${escape(String(value))}"`)
    .join('');

function testCase(classname: string, { name, seconds = 0, problem }: TestCase): string {
  const opening = `    <testcase${attributes({ classname, name, time: seconds.toFixed(3) })}`;
  if (problem === undefined) return `${opening}/>\n`;
  const { tag, message, detail = '' } = problem;
  return `${opening}><${tag}${attributes({ message: oneLine(message, 300) })}>${escape(detail)}</${tag}></testcase>\n`;
}

function suite(name: string, cases: TestCase[], figures: Property[] = []): string {
  if (cases.length === 0) return '';
  const count = (tag: string): number => cases.filter(({ problem }) => problem?.tag === tag).length;
  const counts = { tests: cases.length, failures: count('failure'), errors: count('error'), skipped: 0, time: '0.000' };
  const body = properties(figures) + cases.map((one) => testCase(name, one)).join('');
  return `  <testsuite${attributes({ name, ...counts })}>\n${body}  </testsuite>\n`;
}

function caseOfRow({
  id,
  trial,
  status,
  input,
  output,
  expectedOutput,
  error,
  trace,
  scores,
  latencyMs = 0,
}: RowResult): TestCase {
  const base = { name: rowName({ id, trial }), seconds: latencyMs / 1000 };
  if (status === 'passed') return base;
  if (status === 'pending') return { ...base, problem: { tag: 'skipped', message: 'The row is pending.' } };

  const verdicts = scores
    .filter((score) => score.status !== 'passed' && error === undefined)
    .map(({ name, score, status, label, reason, error }) => {
      const why = error ?? reason;
      return `${name}: ${score === undefined ? status : formatFigure(score)}${label ? `, ${label}` : ''}${why ? ` (${clip(why, MAX_TEXT)})` : ''}`;
    });
  const fields = { input, output: trace && output, expected: expectedOutput, error };
  const detail = Object.entries(fields)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${clip(asText(value), MAX_TEXT)}`))
    .concat(verdicts)
    .join('\n');
  const tag = status === 'failed' ? 'failure' : status;
  return { ...base, problem: { tag, message: error ?? verdicts.join('; '), detail } };
}

const problemCase = (name: string, tag: 'failure' | 'error', message: string): TestCase => ({
  name,
  problem: { tag, message, detail: message },
});

/** What went wrong that no row shows. */
function casesOfEnding({ summary }: RunReader): TestCase[] {
  const { status, failure, notComparable, rows, stoppedEarly } = summary;
  if (status !== 'completed') return [problemCase('completes', 'error', failure?.message ?? `The run is ${status}.`)];
  if (failure !== undefined) return [problemCase('begins its latest pass', 'error', failure.message)];
  if (notComparable !== undefined) return [problemCase('is comparable with its baseline', 'error', notComparable)];
  const ownReasons = verdictOf({ ...summary, comparison: undefined }).reasons;
  // Failing rows explain a missed pass rate, but never a metric over its limit.
  const unseen = rows.failed + rows.error === 0 || stoppedEarly ? ownReasons : summary.scorers.flatMap(missedLimits);
  return unseen.length > 0 ? [problemCase('meets its gates', 'failure', unseen.join('; '))] : [];
}

function comparisonSuite(view: ComparisonView, candidateName: string): string {
  const { comparison } = view;
  const { base, scorers, flipped } = comparison;
  const name = `${candidateName}: baseline`;
  const unfinished = whyUnfinished(comparison);
  if (unfinished !== undefined) return suite(name, [problemCase('is finished', 'error', unfinished)]);

  const cases = scorers.flatMap((scorer, position): TestCase[] => {
    if (scorer.kind === 'metric') return [];
    const { change = '', interval = '' } = view.scorers[position] ?? {};
    const message = regressionOf(scorer, comparison);
    const detail = [
      `baseline: ${base.runId}`,
      `change of the mean: ${change} (95% interval ${interval})`,
      `flipped to failing: ${listIds(flipped.worseIds, 100, String, flipped.worse) || 'none'}`,
    ].join('\n');
    return [{ name: scorer.name, problem: message === undefined ? undefined : { tag: 'failure', message, detail } }];
  });
  const judges = (comparison.pairwise ?? []).map((judge): TestCase => {
    const [message] = missedPairwise(judge);
    return message === undefined ? { name: judge.name } : problemCase(judge.name, 'failure', message);
  });
  const newRows = missedOnNewRows(comparison).map((message) => problemCase('new rows', 'failure', message));
  const errors = newErrors(comparison).map((message) => problemCase('new errors', 'failure', message));
  const counts = view.counts.map(({ name, count }): Property => [name.toLowerCase(), count]);
  return suite(
    name,
    [...cases, ...judges, ...errors, ...newRows],
    [
      ...counts,
      ...[changeTable(view), ...(view.pairwise ? [view.pairwise] : []), kindsTable(view.kinds)].flatMap(propertiesOf),
    ],
  );
}

type Property = [name: string, value: string | undefined];

/** A property for each cell, as in `right: Mean`. */
function propertiesOf(table: TextTable): Property[] {
  const { header, lines } = sayTable(table, DOCUMENT);
  return lines.flatMap(([name = '', ...cells]) =>
    cells.map((cell, position): Property => [`${name}: ${header[position + 1] ?? ''}`, cell]),
  );
}

function properties(all: Property[]): string {
  const tags = all.flatMap(([name, value]) => (value === undefined ? [] : `<property${attributes({ name, value })}/>`));
  return tags.length === 0 ? '' : `    <properties>${tags.join('')}</properties>\n`;
}
