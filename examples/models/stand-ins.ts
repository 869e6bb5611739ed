// Scripted models, so that the example needs no key. Their skill, speed and prices are made up.
// Replace each with openaiCompatible({ … }).
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Model } from 'temporal-evals';

/** A number from 0 to 1 that is always the same for a text. */
const chanceOf = (text: string): number => parseInt(hash('sha256', text).slice(0, 8), 16) / 2 ** 32;

function standIn(model: string, { slips, delayMs, dollars }: Record<'slips' | 'delayMs' | 'dollars', number>): Model {
  return {
    provider: 'stand-in',
    model,
    price: { input: dollars, output: 4 * dollars },
    async generate({ messages }) {
      const prompt = JSON.stringify(messages);
      const chance = (what: string) => chanceOf(`${what} ${model} ${prompt}`);
      const showsSteps = prompt.includes('step');
      const items = [...prompt.matchAll(/(\d+) \w+ at \$([\d.]+\d)/g)].map(([, count, price]) => ({
        text: `${count ?? ''} × $${price ?? ''}`,
        sum: Number(count) * Number(price),
      }));
      // A slip leaves out the last item. Longer orders cause more of them, and working in steps fewer.
      if (chance('slip') < slips * items.length * (showsSteps ? 0.4 : 1)) items.pop();
      const total = items.reduce((all, { sum }) => all + sum, 0).toFixed(2);
      const steps = showsSteps ? items.map(({ text, sum }) => `${text} = $${sum.toFixed(2)}\n`).join('') : '';
      const text = steps + (chance('form') < slips / 2 ? `That comes to ${total} dollars.` : `Total: $${total}`);

      await sleep(delayMs * (1 + chance('delay') + text.length / 40));
      const usage = { inputTokens: Math.ceil(prompt.length / 4), outputTokens: Math.ceil(text.length / 2) };
      return { text, usage, finish: 'complete' };
    },
  };
}

export const models = {
  small: standIn('small', { slips: 0.15, delayMs: 30, dollars: 0.1 }),
  medium: standIn('medium', { slips: 0.05, delayMs: 80, dollars: 0.6 }),
  large: standIn('large', { slips: 0.025, delayMs: 180, dollars: 3 }),
};
