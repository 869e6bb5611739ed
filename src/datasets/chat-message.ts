import type { Json } from '../text/json';

/** A message in the form of the Chat Completions API, which is also how datasets hold conversations. */
export interface ChatMessage {
  role: string;
  /** Text, or a list of parts such as `{ type: 'text', text }`. */
  content: Json;
  name?: string;
  tool_calls?: { id: string; type: 'function'; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
  /** On a turn that this model gave earlier: the `native` of that reply. */
  native?: Json;
}
