import type { Json } from '../../text/json';
import type { Span } from '../source';

export interface Call {
  id?: string;
  name?: string;
  arguments?: Json;
  result?: Json;
}

export interface Message {
  /** `system`, `user`, `assistant`, `tool` or a convention's own. */
  role: string;
  /** Empty when the message has none, and `null` when it was redacted. */
  text: string | null;
  /** The tool calls that it asks for. */
  calls: Call[];
  /** The tool results that it carries. */
  results: Call[];
}

/** A retrieved document, of which either part may be unrecorded. */
export interface Retrieved {
  id?: string;
  text?: string;
}

/** What a convention finds in one span. Whatever it does not find stays `undefined`. */
export interface Reading {
  /**
   * A wrapper is an agent, chain or workflow around other spans. An auxiliary span may use a model, but is no part of
   * the conversation: embedding, retrieval, reranking or a guardrail.
   */
  kind?: 'model' | 'wrapper' | 'tool' | 'auxiliary';
  /** System instructions that are recorded apart from the conversation. */
  instructions?: Message[];
  input?: Message[];
  output?: Message[];
  /** A wrapper's JSON or Python `repr` in which no message could be told. It serves only when no other span has one. */
  opaqueInput?: string;
  opaqueOutput?: string;
  /** What the application has set as the input and output of the whole trace. */
  ofTrace?: Pick<Reading, 'input' | 'output'>;
  tool?: Call;
  /** Empty when a retrieval is recorded to have found nothing. */
  documents?: Retrieved[];
  model?: string;
  inputTokens?: number;
  outputTokens?: number;
  /** A span may count these three within its input and output, or apart from them. */
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
  totalTokens?: number;
  serviceTier?: string;
  /** The dollars that the span states. */
  cost?: number;
}

export type Convention = (span: Span) => Reading;
