import { z } from 'zod';
import { type EvalsError, evalsError } from '../errors/errors';
import { MAX_EVIDENCE_BYTES } from '../runs/result';
import { key, rowChoice } from '../steps/inputs';
import { count, rowStatus } from '../steps/summary';
import { usageTotals } from '../steps/usage';
import type { Json } from '../text/json';

export const FORMAT = 'temporal-evals-bundle';

/** Every earlier version is read too. In version 1, no id repeats, as one does for each trial since. Since 3, a latency may be null. */
export const VERSION = 3;

export const MANIFEST = 'run.json';
export const ROWS = 'rows.jsonl';
export const SUMMARY = 'summary.json';
export const EVIDENCE = 'evidence';
export const REPORT = 'report.html';

export const invalidBundle = (message: string): EvalsError => evalsError('InvalidBundle', message);

/** What every version of the manifest begins with. */
export const manifestHead = z.object({ format: z.literal(FORMAT), version: z.int().min(1) });

const object = z.record(z.string(), z.unknown());

export const manifest = manifestHead.extend({
  runId: z.string(),
  startedAt: z.iso.datetime({ offset: true }),
  config: z.object({
    key,
    version: z.string().optional(),
    params: object,
    generation: z.looseObject({
      model: z.string().optional(),
      messages: z.array(z.object({ role: z.string(), content: z.string() })).optional(),
    }),
    scorers: z.array(
      z.object({
        name: z.string(),
        kind: z.enum(['scorer', 'judge', 'metric']),
        version: z.string(),
        threshold: z.number(),
        minPassRate: z.number().optional(),
        maxMean: z.number().optional(),
        maxP95: z.number().optional(),
        direction: z.enum(['higher', 'lower', 'neutral']),
        classifies: z.literal(true).optional(),
        against: z.enum(['baseline', 'expectedOutput']).optional(),
        baselineId: z.string().optional(),
      }),
    ),
    leftOut: z.array(z.string()).optional(),
  }),
  rescoreOf: z.string().optional(),
  limit: count.min(1).optional(),
  choice: rowChoice.optional(),
  outputsId: z.string().optional(),
  provenance: z
    .object({ fingerprints: z.record(z.string(), z.string()), edited: z.array(z.string()).optional() })
    .optional(),
  /** The definition's file: from the folder where the export ran, and in full. */
  file: z.object({ relative: z.string(), absolute: z.string() }).optional(),
});

/** Either slash counts, since the bundle may be opened on Windows. */
const staysInside = (path: string): boolean =>
  !/^[/\\]|\0/.test(path) && path.split(/[/\\]/).every((part) => part !== '..') && !/^\.?$/.test(path);

const evidenceFile = z.object({
  path: z.string().refine(staysInside, "leaves the row's folder"),
  bytes: count.max(MAX_EVIDENCE_BYTES),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  masked: z.literal(true).optional(),
  ref: z.string().refine((ref) => staysInside(ref) && !/^[a-z]+:/i.test(ref), 'leaves the bundle'),
});
export type BundledFile = z.infer<typeof evidenceFile>;

const present = z.unknown().refine((value) => value !== undefined, 'is missing');

const attempted = {
  error: z.string().optional(),
  cause: z.string().optional(),
  usage: usageTotals.optional(),
  cost: z.number().nullable().optional(),
  reused: z.literal(true).optional(),
  startedAt: z.number().optional(),
  latencyMs: z.number().optional(),
};

const annotation = z.object({
  scorer: z.string(),
  contentHash: z.string(),
  value: z.enum(['pass', 'fail']),
  note: z.string().optional(),
  expectedOutput: z.custom<Json>().optional(),
  author: z.string().optional(),
  randomIn: z.array(z.string()).optional(),
});
export type BundledAnnotation = z.infer<typeof annotation>;

export const bundledRow = z.object({
  id: z.string(),
  index: count,
  trial: count.optional(),
  status: rowStatus,
  forgotten: z.literal(true).optional(),
  masked: z.array(z.enum(['output', 'trace'])).optional(),
  input: present,
  output: present,
  variables: object.optional(),
  metadata: object,
  ...attempted,
  scores: z.array(
    z.object({
      name: z.string(),
      status: rowStatus,
      score: z.number().optional(),
      reason: z.string().optional(),
      label: z.string().optional(),
      classes: z.object({ expected: z.string(), predicted: z.string() }).optional(),
      pairwise: z.object({ inconsistent: z.boolean(), longer: z.number() }).optional(),
      requestHash: z.string().optional(),
      ...attempted,
    }),
  ),
  trace: z
    .object({
      traceId: z.string(),
      messages: z.array(z.object({ role: z.string(), content: z.string() })),
      toolCalls: z.array(z.object({ name: z.string() })),
      toolLatenciesMs: z.array(z.number().nullable()).optional(),
      documents: z.array(z.string()),
      documentIds: z.array(z.string()).optional(),
      model: z.string().nullable(),
      usage: usageTotals.nullable(),
      cost: z.number().optional(),
      latencyMs: z.number().nullable(),
    })
    .optional(),
  workflow: z.object({ namespace: z.string(), id: z.string(), url: z.string().optional() }).optional(),
  evidence: z.array(evidenceFile).optional(),
  annotations: z.array(annotation).optional(),
});
