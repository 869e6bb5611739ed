import { complete, type Completion, type Message } from './model';

/** With a real model: `openai.chat.completions.create({ model, messages, tools })`. */
export function chat({ messages }: { messages: Message[] }): Promise<Completion> {
  return Promise.resolve(complete(messages));
}

export function lookUpOrder({ order }: { order: string }): Promise<{ status: string }> {
  return Promise.resolve({ status: order.startsWith('A') ? 'delivered' : 'on its way' });
}

/** Stands for the call that moves real money, which no evaluation may make. */
export function refund({ order }: { order: string }): Promise<{ refunded: string }> {
  console.log(`Paid back order ${order}.`);
  return Promise.resolve({ refunded: order });
}
