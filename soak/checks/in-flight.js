/** A reply is in flight until it is committed, which a busy machine may put off for this long. */
const COMMIT_MS = 3000;
/** After a freeze or a reset, two attempts may hold one row for this long. */
const OVERLAP_MS = 3000;

/** The faults that take rows from a worker. A storm or a crash of the database is no reason to pay twice. */
const INTERRUPTIONS = ['kill', 'freeze', 'sigterm', 'deploy', 'temporal', 'reset'];

const reaches = (fault, call) => (fault.worker ?? call.worker) === call.worker && (fault.run ?? call.run) === call.run;

/** A reply cannot be committed while the database is away or its worker is frozen. */
function landsBy(call, faults) {
  let time = (call.answeredAt ?? Infinity) + COMMIT_MS;
  for (const fault of faults) {
    const holdsUp = ['database', 'freeze'].includes(fault.kind) && reaches(fault, call) && fault.from <= time;
    if (holdsUp) time = Math.max(time, fault.to + COMMIT_MS);
  }
  return time;
}

/**
 * Gives a function that tells whether a call was lost in flight: the provider cut its line, or a fault struck its
 * worker meanwhile. A row has one call open at a time, so one fault answers for at most `concurrency` calls of a run.
 */
function excuser({ faults, concurrency }) {
  const inOrder = faults.toSorted((a, b) => a.from - b.from);
  const interruptions = inOrder
    .filter(({ kind }) => INTERRUPTIONS.includes(kind))
    .map((fault) => ({ ...fault, blamed: {} }));
  return (call) => {
    if (call.dropped) return true;
    const landing = landsBy(call, inOrder);
    const struck = (fault) => reaches(fault, call) && fault.from <= landing && call.begunAt <= fault.to + OVERLAP_MS;
    const fault = interruptions.find((one) => struck(one) && (one.blamed[call.run] ?? 0) < concurrency);
    if (fault !== undefined) fault.blamed[call.run] = (fault.blamed[call.run] ?? 0) + 1;
    return fault !== undefined;
  };
}

module.exports = { excuser, INTERRUPTIONS };
