const HEARTBEAT_SECONDS = 3;

const time = (result) => result?.seconds;
const nodeMemory = (result) => result?.nodeMb;
const memory = (result) => result && result.nodeMb + result.serverMb;

/** Prints each target of docs/performance.md whose figures were measured. `results` goes by workload and then by program. */
exports.printTargets = function printTargets(results) {
  const ours = (workload) => results[workload]?.['temporal-evals'];
  const of = (workload, name) => results[workload]?.[name];
  const [tenth, million] = [results['large 100000'], results['large 1000000']];
  const targets = [
    ['5 rows, time over promptfoo', time(ours(5)) / time(of(5, 'promptfoo')), 0.7],
    ['30 cached rows under --watch, time over Braintrust for 5', time(of(30, 'watch')) / time(of(5, 'Braintrust')), 1],
    ['640 rows, time over the bare loop', time(ours(640)) / time(of(640, 'bare loop')), 1.2],
    [
      '640 rows on a running worker, time over the bare loop',
      time(of(640, 'on a worker')) / time(of(640, 'bare loop')),
      1.08,
    ],
    ['10,000 rows, time over Braintrust', time(ours(10_000)) / time(of(10_000, 'Braintrust')), 1.8],
    ['10,000 rows, time over promptfoo', time(ours(10_000)) / time(of(10_000, 'promptfoo')), 0.1],
    ['10,000 rows, Node memory over promptfoo', nodeMemory(ours(10_000)) / memory(of(10_000, 'promptfoo')), 0.5],
    ['10,000 rows, memory with the server over promptfoo', memory(ours(10_000)) / memory(of(10_000, 'promptfoo')), 0.5],
    ['100,000 rows, time over 10,000', time(ours(100_000)) / time(ours(10_000)), 10],
    ['100,000 rows, Node memory over 10,000', nodeMemory(ours(100_000)) / nodeMemory(ours(10_000)), 1.3],
    ...Object.keys(million ?? {}).flatMap((name) => [
      [`1,000,000 rows, ${name}, time over 100,000`, time(million[name]) / time(tenth[name]), 11],
      [`1,000,000 rows, ${name}, memory over 100,000`, memory(million[name]) / memory(tenth[name]), 1.5],
    ]),
    ['1,000,000 rows, compare, time over the run', time(million?.compare) / time(million?.run), 0.2],
    ['1,000,000 rows, compare, longest block in seconds', Number(million?.compare.blockedSeconds), HEARTBEAT_SECONDS],
  ];
  for (const [title, figure, bound] of targets.filter(([, figure]) => !Number.isNaN(figure))) {
    console.log(`${figure <= bound ? 'met   ' : 'MISSED'} ${title}: ${figure.toFixed(3)} (at most ${bound})`);
  }
};
