// Node's module hooks, which run on a thread of their own. Nothing else can see which ES modules Node loads by itself.
import type { InitializeHook, LoadHook } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { MessagePort } from 'node:worker_threads';

let port: MessagePort;

export const initialize: InitializeHook<MessagePort> = (given) => {
  port = given;
};

export const load: LoadHook = (url, context, nextLoad) => {
  if (url.startsWith('file:')) port.postMessage(fileURLToPath(url));
  return nextLoad(url, context);
};
