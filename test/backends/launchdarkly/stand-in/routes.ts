import { digest, summarize } from './ingest';
import * as shapes from './shapes';

/** A request that the service refuses through the client's own fault. */
export class Refusal extends Error {}

function parse(shape, body) {
  const { data, error } = shape.safeParse(body);
  if (error) throw new Refusal(error.message);
  return data;
}

/** Stores settings as any writer's PATCH does. The version rises only when they change. */
export function write(service, evaluation, settings) {
  const criteria = settings.criteria?.map((criterion) => {
    if (criterion.kind !== 'judge') return criterion;
    if (!service.judges[criterion.judgeKey]) throw new Refusal('no such judge');
    return { ...criterion, successDirection: service.judges[criterion.judgeKey].direction ?? 'higher_is_better' };
  });
  if (settings.tools?.some(({ key, version }) => version > (service.tools[key]?.version ?? 0))) {
    throw new Refusal('no such tool');
  }
  const before = digest(evaluation);
  Object.assign(evaluation, settings, criteria && { criteria });
  if (digest(evaluation) !== before) evaluation.version++;
  return evaluation;
}

export const stateOf = (run) =>
  run.state ?? (run.events.size > 0 && summarize(run).statusCounts.pending === 0 ? 'COMPLETE' : 'PENDING');

/** By method and path, with `*` for an id. A route gives a body, or `[status, body]`, or nothing for a 404. */
export function restRoutes(service) {
  const { evaluations, datasets, runs } = service;
  const ofRun =
    (handle) =>
    ({ ids: [evaluationId, runId], body }) => {
      const run = runs.find(({ id }) => id === runId);
      return run?.evaluationId === evaluationId ? handle(run, body) : undefined;
    };

  return {
    'GET datasets/*': ({ ids: [key] }) => datasets[key] && { id: `id-of-${key}`, key },
    'GET datasets/*/rows': ({ ids: [key], query }) => {
      if (query.mode !== 'all' || query.limit !== '200') throw new Refusal('bad query');
      const offset = Number(query.offset);
      return (
        datasets[key] && {
          items: datasets[key].slice(offset, offset + service.pageSize),
          totalCount: datasets[key].length,
        }
      );
    },
    'GET ai-tools/*': ({ ids: [key] }) => service.tools[key],
    'GET offline-evaluations/*': ({ ids: [key] }) => {
      if (/[: ]/.test(key)) throw new Refusal('bad key');
      return evaluations[key];
    },
    'POST offline-evaluations': ({ body }) => {
      const { key } = parse(shapes.newEvaluation, body);
      if (evaluations[key]) return [409, { code: 'conflict', message: 'The key exists.' }];
      return [201, (evaluations[key] = write(service, { id: `id-of-${key}`, version: 0 }, body))];
    },
    'PATCH offline-evaluations/*': ({ ids: [key], body }) =>
      evaluations[key] && write(service, evaluations[key], parse(shapes.snapshot, body)),
    'POST evaluations/*/runs': ({ ids: [evaluationId], body }) => {
      const { datasetId } = parse(shapes.newRun, body);
      const evaluation = Object.values(evaluations).find(({ id }) => id === evaluationId);
      const key = datasetId?.replace('id-of-', '');
      if (!evaluation || (key && !datasets[key])) return undefined;
      runs.push({
        id: `run-${runs.length + 1}`,
        evaluationId,
        evaluationVersion: evaluation.version,
        criteria: evaluation.criteria,
        dataset: key && { id: datasetId, key },
        rows: new Map(datasets[key]?.map((row) => [row.rowIndex, row])),
        events: new Map(),
      });
      return [201, { id: runs.at(-1).id, evaluationId, state: 'PENDING' }];
    },
    'POST evaluations/*/runs/*/dataset-rows': ofRun((run, body) => {
      if (run.dataset || run.state || run.events.size > 0) throw new Refusal('the run takes no rows');
      for (const row of parse(shapes.upload, body).rows) run.rows.set(row.rowIdx, row);
      return [204];
    }),
    'POST evaluations/*/runs/*/cancel': ofRun((run, body) => {
      if (body !== undefined) throw new Refusal('cancel takes no body');
      if (stateOf(run) !== 'PENDING') return [409, { code: 'conflict', message: 'The run has ended.' }];
      run.state = 'CANCELLED';
      return [204];
    }),
    'GET evaluations/*/runs/*/summary': ofRun(summarize),
    'GET evaluations/*/runs/*': ofRun((run) => ({ id: run.id, evaluationId: run.evaluationId, state: stateOf(run) })),
  };
}
