import { AsyncLocalStorage } from 'node:async_hooks';
import type { ReadContext } from './dataset';

/** Tells a `for await` over `fromFile()`, inside a user's dataset, which definition it is reading for. */
export const currentRead = new AsyncLocalStorage<ReadContext>();

/** A generator's body runs in the context of whoever asks for its next row, so each request enters the context anew. */
export function iterateIn<Item>(context: ReadContext, items: AsyncIterable<Item>): AsyncIterable<Item> {
  const iterator = currentRead.run(context, () => items[Symbol.asyncIterator]());
  const inContext: AsyncIterator<Item> = {
    next: () => currentRead.run(context, () => iterator.next()),
    return: iterator.return?.bind(iterator),
  };
  return { [Symbol.asyncIterator]: () => inContext };
}
