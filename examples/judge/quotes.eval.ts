// A judge that is too lenient, and annotations that show it. docs/trusting-a-judge.md goes through it:
//
//   temporal-evals run examples/judge/quotes.eval.ts
//   temporal-evals annotate quotes@latest examples/judge/made-up-annotations.csv --scorer good-quote
//   temporal-evals calibrate quotes@latest --scorer good-quote
//
// No person made those annotations. They are made up, as are the orders and both models.
import { defineEvaluation, judge, type Model } from 'temporal-evals';

const PRICE = 4;
const SHIPPING = 5;

/** A scripted judge, so that the example needs no key. It checks a total only if its rubric says "expected". */
const model: Model = {
  provider: 'scripted',
  model: 'judge',
  generate({ messages: [instructions, material] }) {
    const [expected, quoted] = JSON.stringify(material).match(/\$\d+/g) ?? [];
    const checksTotal = JSON.stringify(instructions).includes('expected');
    let verdict = { reasoning: 'It names a total.', score: 1 };
    if (quoted === undefined) verdict = { reasoning: 'It has no figure with a dollar sign.', score: 0 };
    else if (checksTotal && quoted !== expected) verdict = { reasoning: 'The total is wrong.', score: 0 };
    return Promise.resolve({ text: JSON.stringify(verdict), finish: 'complete' });
  },
};

export default defineEvaluation({
  key: 'quotes',
  dataset: Array.from({ length: 150 }, (_, index) => {
    const mugs = index + 2;
    return {
      id: `order-${mugs}`,
      input: `What do ${mugs} mugs cost, with shipping?`,
      expectedOutput: `$${mugs * PRICE + SHIPPING}`,
      metadata: { mugs },
    };
  }),
  task({ metadata: { mugs } }): string {
    if (mugs % 7 === 0) return 'Please see our price list.';
    if (mugs % 4 === 0) return `That comes to $${mugs * PRICE}.`;
    const total = mugs * PRICE + SHIPPING;
    return mugs % 15 === 0 ? `That comes to ${total} dollars.` : `That comes to $${total}.`;
  },
  scorers: [judge('good-quote', { model, rubric: 'The answer gives the customer a total.', minPassRate: 0.8 })],
});
