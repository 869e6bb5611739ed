/** The grade of each relevant document, by its id. There is at least one, and every grade is above 0. */
export type Grades = ReadonlyMap<string, number>;

/** The grade at each rank. A document that comes again takes up a rank, and gains nothing. */
function gains(ranked: string[], grades: Grades): number[] {
  const seen = new Set<string>();
  return ranked.map((id) => {
    const gain = seen.has(id) ? 0 : (grades.get(id) ?? 0);
    seen.add(id);
    return gain;
  });
}

const hits = (ranked: string[], grades: Grades): number => gains(ranked, grades).filter((gain) => gain > 0).length;

/** Σ grade / log2(rank + 1), with ranks from 1. */
const dcg = (byRank: number[]): number => byRank.reduce((sum, gain, at) => sum + gain / Math.log2(at + 2), 0);

/** The measures as trec_eval defines them. Each takes a ranking that is already cut to its first k. */
export const RANKING_MEASURES = {
  recall: (ranked, grades) => hits(ranked, grades) / grades.size,
  /** It divides by k, also when fewer were retrieved. */
  precision: (ranked, grades, k = ranked.length) => (k === 0 ? 0 : hits(ranked, grades) / k),
  mrr(ranked, grades) {
    const rank = ranked.findIndex((id) => grades.has(id)) + 1;
    return rank === 0 ? 0 : 1 / rank;
  },
  /** The ideal ranking is of all relevant documents, retrieved or not. */
  ndcg(ranked, grades, k) {
    const ideal = [...grades.values()].sort((a, b) => b - a).slice(0, k);
    return Math.min(1, dcg(gains(ranked, grades)) / dcg(ideal));
  },
} satisfies Record<string, (ranked: string[], grades: Grades, k?: number) => number>;

export type RankingMeasure = keyof typeof RANKING_MEASURES;
