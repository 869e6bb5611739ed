import { z } from 'zod';
import type { Row, RowInput } from '../datasets/row';
import { evalsError } from '../errors/errors';
import { aFunction, parseOptions } from '../errors/options';
import { type Grades, RANKING_MEASURES, type RankingMeasure } from '../stats/ranking';
import { builtIn, isBlank, listed, quote, type TraceScorerOptions, traceScorerOptions } from './built-in';
import { fromCell, invalidExpected } from './expected';
import { NO_EXPECTED, skip } from './scorer';
import type { Scorer } from './types';

export interface RetrievalOptions<Data extends RowInput = RowInput> extends TraceScorerOptions {
  /** Also the default name. */
  measure: RankingMeasure;
  /** How many of the first documents count. Default: all that were retrieved. */
  k?: number;
  /** Picks the relevant ids from the row, as a list or as an object of grades. Default: `expectedOutput`. */
  expected?: (row: Row<Data>) => unknown;
}

const optionsSchema = z.strictObject({
  ...traceScorerOptions,
  measure: z.enum(['recall', 'precision', 'mrr', 'ndcg']),
  k: z.int().positive().optional(),
  expected: aFunction.optional(),
});

const id = z.union([z.string(), z.number()]).transform(String);
const judgements = z.union([
  id.transform((only) => [[only, 1] as const]),
  z.array(id.transform((each) => [each, 1] as const)),
  z.record(z.string(), z.number()).transform((grades) => Object.entries(grades)),
]);

function gradesOf(expected: unknown): Grades {
  const { data } = judgements.safeParse(fromCell(expected));
  if (data === undefined) {
    throw invalidExpected('retrieval expects a list of document ids, or an object of ids and their grades.');
  }
  return new Map(data.filter(([, grade]) => grade > 0));
}

/** Scores the ranking in `trace.documentIds` against the row's relevant documents, as trec_eval does. */
export function retrieval<Data extends RowInput = RowInput>(
  options: RetrievalOptions<Data>,
): Scorer<unknown, Data, unknown> {
  const { measure, k, expected: pick, ...common } = parseOptions('retrieval', optionsSchema, options);
  return builtIn(common, {
    name: measure,
    needsExpectedOutput: pick === undefined,
    rules: { measure, k },
    async score(_output, args) {
      const expected = pick ? await pick(args as never) : args.expectedOutput;
      if (isBlank(expected)) return NO_EXPECTED;
      const grades = gradesOf(expected);
      if (grades.size === 0) return skip('The row has no relevant documents.');

      const { documents, documentIds } = args.trace;
      if (documentIds === undefined) {
        if (documents.length === 0) return skip('The trace records no retrieval.');
        throw evalsError(
          'InvalidRecording',
          "retrieval needs each document's id: record({ documents: [{ id, text }] }).",
        );
      }
      const ranked = documentIds.slice(0, k);
      const score = RANKING_MEASURES[measure](ranked, grades, k);
      return score === 1 ? score : { score, reason: explain(ranked, grades) };
    },
  });
}

function explain(ranked: string[], grades: Grades): string {
  if (ranked.length === 0) return `Nothing was retrieved. Missing: ${listed([...grades.keys()], quote)}.`;
  const retrieved = new Set(ranked);
  const missing = [...grades.keys()].filter((relevant) => !retrieved.has(relevant));
  const extra = [...retrieved].filter((document) => !grades.has(document));
  const firstHit = ranked.findIndex((document) => grades.has(document)) + 1;
  return [
    `Found ${grades.size - missing.length} of ${grades.size} relevant among ${ranked.length} retrieved.`,
    firstHit > 1 && `The first is at rank ${firstHit}.`,
    missing.length > 0 && `Missing: ${listed(missing, quote)}.`,
    extra.length > 0 && `Extra: ${listed(extra, quote)}.`,
    retrieved.size < ranked.length && 'A repeated document counts once.',
    missing.length + extra.length === 0 && `Their order is ${listed(ranked, quote)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
