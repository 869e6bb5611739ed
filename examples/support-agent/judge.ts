// A judge of whole conversations. It needs no expected output, so it serves offline and in production.
import { judge, type Model } from 'temporal-evals';

/** Scripted, so that the example needs no key. Replace it with openaiCompatible({ … }). */
const model: Model = {
  provider: 'scripted',
  model: 'judge',
  generate({ messages }) {
    const conversation = /<conversation-.*<\/conversation-/s.exec(JSON.stringify(messages))?.[0] ?? '';
    const forgot = /\b[A-Z]\d+\b.*Which order/s.test(conversation);
    const reasoning = forgot
      ? 'It asked for the order after the customer had named it.'
      : 'It asked for nothing twice.';
    return Promise.resolve({ text: JSON.stringify({ reasoning, score: forgot ? 0 : 1 }), finish: 'complete' });
  },
};

export const remembers = judge('remembers', {
  model,
  rubric: 'The agent never asks for something that the customer has already said.',
});
