import { z } from 'zod';

export const KEY = /^[a-z0-9][a-z0-9._-]{0,127}$/;

const object = z.record(z.string(), z.json());
const share = z.number().min(0).max(1);
const lowercase = z.string().regex(/^[^A-Z]+$/);
const distinct = (nameOf) => (items) => new Set(items.map(nameOf)).size === items.length;
const options = z.strictObject({ threshold: share, passRateThreshold: share.optional() });

export const snapshot = z.strictObject({
  generationProvider: z.string().min(1),
  generationModel: z.string().min(1),
  parameters: object,
  promptSnippets: z.record(z.string(), z.string()),
  messages: z.array(z.strictObject({ role: z.string(), content: z.string() })),
  outputFormat: object.optional(),
  tools: z
    .array(
      z.union([
        z.strictObject({ key: lowercase, version: z.int(), source: z.literal('library') }),
        z.strictObject({ key: lowercase, schema: object, description: z.string(), source: z.literal('inline') }),
      ]),
    )
    .refine(distinct(({ key }) => key)),
  criteria: z
    .array(
      z.union([
        z.strictObject({
          criterionType: z.string(),
          kind: z.literal('scorer'),
          successDirection: z.enum(['higher_is_better', 'lower_is_better']),
          options,
        }),
        z.strictObject({
          criterionType: z.string(),
          kind: z.literal('judge'),
          judgeKey: z.string(),
          options: options.extend({ groundTruthContext: z.string().optional() }),
        }),
      ]),
    )
    .refine(distinct(({ criterionType }) => criterionType.toLowerCase())),
});

export const newEvaluation = snapshot.extend({ key: z.string().regex(KEY), name: z.string() });
export const newRun = z.strictObject({ source: z.literal('api'), datasetId: z.string().optional() });
export const upload = z.strictObject({
  rows: z
    .array(
      z.strictObject({
        rowIdx: z.int().min(0),
        input: z.string().min(1),
        expectedOutput: z.string().nullable(),
        variables: object,
        metadata: object.nullable(),
      }),
    )
    .min(1)
    .max(500),
});

const time = z.iso.datetime();
const usage = z.strictObject({ inputTokens: z.int(), outputTokens: z.int() }).optional();
const event = z.strictObject({
  projectKey: z.string(),
  evaluationId: z.string(),
  evaluationRunId: z.string(),
  runId: z.string(),
  datasetId: z.string().optional(),
  datasetKey: z.string().optional(),
  rowIndex: z.int(),
  eventId: z.string(),
  emittedAt: time,
  evaluationKey: z.string(),
  evaluationVersion: z.int(),
  startedAt: time,
  latencyMs: z.int().min(0),
});

const generated = event.extend({ contentHash: z.string(), generatedAt: time, usage });
const raised = z.string().startsWith('handler raised: ');
export const generation = z.discriminatedUnion('status', [
  generated.extend({
    status: z.literal('COMPLETE'),
    output: z
      .json()
      .refine((output) => output !== null)
      .optional(),
  }),
  generated.extend({
    status: z.literal('ERROR'),
    error: z.strictObject({ code: z.literal(5001), message: raised }),
    errorMessage: raised,
  }),
]);

const scored = event.extend({ criterionType: z.string(), evaluatedAt: time, kind: z.literal('scorer') });
const judged = scored.extend({
  kind: z.literal('judge'),
  judgeKey: z.string(),
  variationKey: z.string(),
  version: z.int().optional(),
  usage,
});
const failed = { status: z.literal('ERROR'), errorMessage: z.string().min(1) };
export const criterion = z.union([
  scored.extend({ status: z.literal('COMPLETE'), score: share, reason: z.string().optional() }),
  judged.extend({ status: z.literal('COMPLETE'), score: share, reason: z.string().min(1) }),
  scored.extend(failed),
  judged.extend(failed),
]);
