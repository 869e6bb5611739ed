// Scores both halves of retrieval-augmented generation: what was found, and what was answered from it.
import { contains, defineEvaluation, retrieval } from 'temporal-evals';

const handbook = [
  { id: 'leave', text: 'Staff get 25 days of paid leave each year.' },
  { id: 'sick', text: 'Sick leave needs a note from a doctor after three days.' },
  { id: 'remote', text: 'Staff may work from home on two days each week.' },
  { id: 'travel', text: 'Travel costs are paid back within a month.' },
];

const wordsOf = (text: string): string[] => text.toLowerCase().match(/\w{4,}/g) ?? [];

/** The two pages that share the most words with the question. Your vector store goes here. */
function search(question: string) {
  const shared = ({ text }: { text: string }) =>
    wordsOf(question).filter((word) => wordsOf(text).includes(word)).length;
  return [...handbook].sort((a, b) => shared(b) - shared(a)).slice(0, 2);
}

export default defineEvaluation({
  key: 'handbook',
  dataset: [
    { input: 'How much paid leave do I get?', expectedOutput: ['25 days', '5 weeks'], metadata: { pages: ['leave'] } },
    {
      input: 'How often may I work from home?',
      expectedOutput: ['two days', 'twice'],
      metadata: { pages: ['remote'] },
    },
    { input: 'When do I need a note from a doctor?', expectedOutput: ['three days'], metadata: { pages: ['sick'] } },
    { input: 'When are train tickets paid for?', expectedOutput: ['a month'], metadata: { pages: ['travel'] } },
  ],
  task({ input }, { record }): string {
    const documents = search(input);
    record({ documents });
    // Quoting the best page needs no key. Your model's call goes here, and groundedness({ model }) can judge it.
    return documents[0]?.text ?? 'I do not know.';
  },
  scorers: [
    retrieval({ measure: 'recall', k: 2, expected: ({ metadata }) => metadata.pages }),
    retrieval({ measure: 'mrr', expected: ({ metadata }) => metadata.pages, minPassRate: 0.75 }),
    contains({ anyOf: true, minPassRate: 0.75 }),
  ],
});
