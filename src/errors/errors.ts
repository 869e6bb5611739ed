import { inspect } from 'node:util';
import type { FailureType } from '../steps/failures';

// A registered symbol, so that the check survives two copies of this package in one process.
const brand = Symbol.for('temporal-evals.error');

/**
 * A failure that this package explains itself. Its message names the cause and the place, and never
 * quotes row data, so it may go into a workflow's history.
 */
export class EvalsError extends Error {
  override readonly name: string = 'EvalsError';
  readonly [brand] = true;

  /** @param type Names the failure for programs, such as `InvalidDataset`. It becomes the Temporal failure's type. */
  constructor(
    readonly type: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  static is(error: unknown): error is EvalsError {
    return typeof error === 'object' && error !== null && brand in error;
  }
}

/** The constructor takes any type, for users' own steps. This package raises only those in its table. */
export const evalsError = (type: FailureType, message: string, options?: ErrorOptions): EvalsError =>
  new EvalsError(type, message, options);

export const isFailure = <Type extends FailureType>(error: unknown, type: Type): error is EvalsError & { type: Type } =>
  EvalsError.is(error) && error.type === type;

export const invalidDefinition = (message: string): EvalsError => evalsError('InvalidDefinition', message);
export const invalidDataset = (message: string): EvalsError => evalsError('InvalidDataset', message);
export const invalidInput = (message: string): EvalsError => evalsError('InvalidInput', message);

export interface UpstreamDetails {
  /** The HTTP status, or the one that the fault is equivalent to. The retry allow-list decides by it. */
  status?: number;
  /** The service's own error code, or one of ours such as `refusal`. */
  code?: string;
  host?: string;
  /** Only the response headers that ask for a delay. */
  headers?: Record<string, string>;
  cause?: unknown;
}

/**
 * A model or another service failed. Callers decide from the fields; the message may quote the
 * response, so it is kept in the store and out of history.
 */
export class UpstreamError extends Error {
  override readonly name = 'UpstreamError';
  readonly status?: number;
  readonly code?: string;
  readonly host?: string;
  readonly headers?: Record<string, string>;

  constructor(message: string, { status, code, host, headers, cause }: UpstreamDetails) {
    super(message, { cause });
    this.status = status;
    this.code = code;
    this.host = host;
    this.headers = headers;
  }
}

/** The text of anything thrown. It avoids `instanceof`, which fails across realms such as Jest's. */
export function messageOf(error: unknown): string {
  if (typeof error !== 'object' || error === null) return String(error);
  return 'message' in error && typeof error.message === 'string' ? error.message : inspect(error);
}
