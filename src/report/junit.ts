import { asText } from '../common/json';
import { escapeCharacter, formatNumber, oneLine, plain } from '../common/text';
import type { RowResult } from '../runs/row-result';
import type { Comparison } from '../steps/comparison';
import type { ReportedRun } from './verdict';
import { clip, formatDelta, formatInterval, listIds, pEquals } from './wording';

const MAX_TEXT = 2000;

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

/** A suite for each run, with a case for each row, and one for each comparison, with a case for each scorer. */
export async function* junit(runs: ReportedRun[], comparisons: Comparison[] = []): AsyncIterable<string> {
  yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="temporal-evals">\n';
  for (const run of runs) {
    const { key, runId, rows, comparison } = run.summary;
    const counts = {
      tests: rows.total,
      failures: rows.failed,
      errors: rows.error,
      skipped: rows.skipped + rows.pending,
    };
    yield `  <testsuite${attributes({ name: key, ...counts, timestamp: new Date(run.startedAt).toISOString().slice(0, 19) })}>\n`;
    yield `    <properties><property${attributes({ name: 'runId', value: runId })}/></properties>\n`;
    for await (const row of run.rows()) yield testCase(key, caseOfRow(row));
    yield '  </testsuite>\n';
    yield suite(`${key}: run`, casesOfEnding(run));
    if (comparison !== undefined) yield comparisonSuite(comparison);
  }
  yield* comparisons.map(comparisonSuite);
  yield '</testsuites>\n';
}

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

function suite(name: string, cases: TestCase[]): string {
  if (cases.length === 0) return '';
  const count = (tag: string): number => cases.filter(({ problem }) => problem?.tag === tag).length;
  const counts = { tests: cases.length, failures: count('failure'), errors: count('error'), skipped: 0 };
  return `  <testsuite${attributes({ name, ...counts })}>\n${cases.map((one) => testCase(name, one)).join('')}  </testsuite>\n`;
}

function caseOfRow({
  id,
  status,
  input,
  output,
  expectedOutput,
  error,
  trace,
  scores,
  latencyMs = 0,
}: RowResult): TestCase {
  const base = { name: id, seconds: latencyMs / 1000 };
  if (status === 'passed') return base;
  if (status === 'pending') return { ...base, problem: { tag: 'skipped', message: 'The row is pending.' } };

  const verdicts = scores
    .filter((score) => score.status !== 'passed' && error === undefined)
    .map(({ name, score, status, reason, error }) => {
      const why = error ?? reason;
      return `${name}: ${score === undefined ? status : formatNumber(score)}${why ? ` (${clip(why, MAX_TEXT)})` : ''}`;
    });
  const fields = { input, output: trace && output, expected: expectedOutput, error };
  const detail = Object.entries(fields)
    .flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${clip(asText(value), MAX_TEXT)}`))
    .concat(verdicts)
    .join('\n');
  const tag = status === 'failed' ? 'failure' : status;
  return { ...base, problem: { tag, message: error ?? verdicts.join('; '), detail } };
}

/** What went wrong that no row shows. */
function casesOfEnding({ summary: { status, failure, notComparable } }: ReportedRun): TestCase[] {
  const message = status === 'completed' ? notComparable : (failure?.message ?? `The run is ${status}.`);
  const name = status === 'completed' ? 'is comparable with its baseline' : 'completes';
  return message === undefined ? [] : [{ name, problem: { tag: 'error', message, detail: message } }];
}

function comparisonSuite({ base, candidate, scorers, flipped }: Comparison): string {
  const cases = scorers
    .filter(({ kind }) => kind !== 'metric')
    .map(({ name, verdict, delta, ci95, better, worse, adjustedP }): TestCase => {
      const message = `${name} regressed: ${worse} rows worse and ${better} better, ${pEquals(adjustedP)}`;
      const detail = [
        `baseline: ${base.runId}`,
        `change of the mean: ${formatDelta(delta)} (95% interval ${formatInterval(ci95, formatDelta)})`,
        `flipped to failing: ${listIds(flipped.worseIds, 100, String) || 'none'}`,
      ].join('\n');
      return { name, problem: verdict === 'regressed' ? { tag: 'failure', message, detail } : undefined };
    });
  return suite(`${candidate.key}: baseline`, cases);
}
