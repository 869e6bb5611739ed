import { createHash } from 'node:crypto';
import * as shapes from './shapes';

export const GENERATION = '$ld:ai:offline-evals:generation';
export const CRITERION = '$ld:ai:offline-evals:criterion';

/** Written apart from the product's hashing, so that each checks the other. */
function canonical(value) {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  const names = Object.keys(value).filter((name) => value[name] !== undefined);
  return `{${names.sort().map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`)}}`;
}
export const digest = (value) => createHash('sha256').update(canonical(value)).digest('hex');

/** Counts an event towards its run, or says why ingest drops it. */
export function ingest(run, { key, data, metricValue }, context) {
  const checked = { [GENERATION]: shapes.generation, [CRITERION]: shapes.criterion }[key]?.safeParse(data);
  if (!checked?.success) return `bad fields: ${checked?.error.message}`;
  if (run === undefined) return 'no such run';

  const { projectKey, evaluationId, evaluationRunId, runId, datasetId, rowIndex, criterionType } = data;
  const { status, output = null, error = null, errorMessage, usage } = data;
  const identity = { projectKey, evaluationId, evaluationRunId, runId, datasetId, rowIndex, criterionType };
  const pinned = run.criteria.find((candidate) => candidate.criterionType === criterionType);
  const rules = {
    'the metric value is 1': metricValue === 1,
    'the context is whole':
      digest(context ?? {}) === digest({ kind: 'evaluation', key: runId, projectKey, evaluationId }),
    'it names its run': evaluationRunId === run.id && evaluationId === run.evaluationId,
    'it names the pinned version': data.evaluationVersion === run.evaluationVersion,
    "it names the run's dataset, if any": datasetId === run.dataset?.id && data.datasetKey === run.dataset?.key,
    'its row exists': run.rows.has(rowIndex),
    'eventId is right': data.eventId === digest(identity),
    ...(key === GENERATION
      ? { 'contentHash is right': data.contentHash === digest({ status, output, error, errorMessage, usage }) }
      : {
          'its criterion is pinned': pinned?.kind === data.kind,
          'it ends after it starts': data.evaluatedAt >= data.startedAt,
        }),
    'a resend is a copy': digest(run.events.get(data.eventId) ?? data) === digest(data),
  };
  const broken = Object.keys(rules).find((rule) => !rules[rule]);
  if (broken !== undefined) return `it is not so that ${broken}`;
  if (run.state !== 'CANCELLED') run.events.set(data.eventId, data);
}

export function summarize(run) {
  const events = new Map(
    [...run.events.values()].map((data) => [`${data.rowIndex} ${data.criterionType ?? ''}`, data]),
  );
  const statusCounts = { total: run.rows.size, passed: 0, failed: 0, error: 0, pending: 0 };
  const criterionSummaries = run.criteria.map(({ criterionType }) => ({
    criterionType,
    passed: 0,
    failed: 0,
    error: 0,
  }));
  for (const index of run.rows.keys()) {
    const outcomes = run.criteria.map(({ criterionType, successDirection, options: { threshold } }, position) => {
      const { status, score } = events.get(`${index} ${criterionType}`) ?? {};
      if (status === undefined) return 'pending';
      const passes = successDirection === 'lower_is_better' ? score <= threshold : score >= threshold;
      const outcome = status === 'ERROR' ? 'error' : passes ? 'passed' : 'failed';
      criterionSummaries[position][outcome]++;
      return outcome;
    });
    outcomes.push({ COMPLETE: 'passed', ERROR: 'error' }[events.get(`${index} `)?.status] ?? 'pending');
    statusCounts[['pending', 'error', 'failed', 'passed'].find((outcome) => outcomes.includes(outcome))]++;
  }
  return { statusCounts, criterionSummaries };
}
