const HEARTBEAT_SECONDS = 3;
const OURS = 'temporal-evals';
const RELEASE = 'last release';

const time = (result) => result?.seconds;
const nodeMemory = (result) => result?.nodeMb;
const memory = (result) => result && result.nodeMb + result.serverMb;

/** Each is a title, the last release's figure, today's, and its bound. `results` goes by workload and then by program. */
function targetsOf(results) {
  const of = (workload, name = OURS) => results[workload]?.[name];
  const over = (workload, other, names = [RELEASE, OURS]) =>
    names.map((name) => time(of(workload, name)) / time(of(workload, other)));
  const noWorse = ([released, today]) => [released, today, released];
  const [tenth, million] = [results['large 100000'], results['large 1000000']];
  const [hosted, local] = [of('auto', '60 at once'), of('auto', '4 slots')];
  const today = (title, figure, bound) => [title, NaN, figure, bound];
  return [
    ['10,000 instant rows, over Braintrust', ...over(10_000, 'Braintrust'), 2.2],
    [
      '640 rows on a worker, over the bare loop',
      ...over(640, 'bare loop', [`${RELEASE} on a worker`, 'on a worker']),
      1.1,
    ],
    ['640 rows from a cold start, over the bare loop', ...noWorse(over(640, 'bare loop'))],
    ['5 rows, over promptfoo', ...noWorse(over(5, 'promptfoo'))],
    ['1,000,000 rows, over the last release', 1, time(million?.run) / time(million?.[RELEASE]), 0.4],
    ["1,000,000 rows, Node's memory in MB", ...noWorse([nodeMemory(million?.[RELEASE]), nodeMemory(million?.run)])],
    ['Actions for a row of 8 s', of('billed', RELEASE)?.actions, of('billed')?.actions, 0.3],
    today("'auto' at 60 at once, time over the provider's limit", hosted?.overLimit, 1.5),
    today("'auto' at 60 at once, share of calls refused", hosted?.refusedShare, 0.05),
    today("'auto' at 4 slots, median latency over a lone call's", local?.overLoneCall, 4),
    today('30 cached rows under --watch, over Braintrust for 5', time(of(30, 'watch')) / time(of(5, 'Braintrust')), 1),
    today("10,000 rows, Node's memory over promptfoo", nodeMemory(of(10_000)) / memory(of(10_000, 'promptfoo')), 0.5),
    today('100,000 rows, time over 10,000', time(of(100_000)) / time(of(10_000)), 10),
    today("100,000 rows, Node's memory over 10,000", nodeMemory(of(100_000)) / nodeMemory(of(10_000)), 1.3),
    ...Object.keys(tenth ?? {}).flatMap((name) => [
      today(`1,000,000 rows, ${name}, time over 100,000`, time(million[name]) / time(tenth[name]), 11),
      today(`1,000,000 rows, ${name}, memory over 100,000`, memory(million[name]) / memory(tenth[name]), 1.5),
    ]),
    today('1,000,000 rows, compare, time over the run', time(million?.compare) / time(million?.run), 0.2),
    today('1,000,000 rows, compare, longest block in seconds', million?.compare.blockedSeconds, HEARTBEAT_SECONDS),
  ];
}

/** Prints each target whose figure was measured, beside the last release's. */
exports.printTargets = function printTargets(results) {
  const line = (title, cells, verdict = '') =>
    console.log(`${title.padEnd(54)}${cells.map((cell) => cell.padStart(14)).join('')}  ${verdict}`.trimEnd());
  line('Work', ['Last release', 'Today', 'At most']);
  for (const [title, ...figures] of targetsOf(results)) {
    const [, figure, bound] = figures;
    if (!Number.isFinite(figure)) continue;
    const cells = figures.map((value) => (Number.isFinite(value) ? value.toFixed(2) : '–'));
    line(title, cells, Number.isFinite(bound) ? (figure <= bound ? 'met' : 'MISSED') : '');
  }
};
