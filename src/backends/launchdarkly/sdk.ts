import { once } from 'node:events';
import type * as Sdk from 'launchdarkly-node-server-sdk';
import { evalsError, messageOf, UpstreamError } from '../../errors/errors';
import { redact } from '../../errors/secrets';
import { excerpt } from '../../http/http-error';
import { isRecord } from '../../text/json';
import type { SdkClient } from './options';
import type { Settings } from './settings';

export interface Errand {
  /** For messages, as in `Sending events`. */
  what: string;
  timeoutMs: number;
  signal: AbortSignal;
  /** Overrides the user's `sdkOptions`. */
  sdkOptions: Sdk.LDOptions;
}

/**
 * Lends the user's client, or else a new one that is closed afterwards. So no client outlives a step, and none is
 * used again after a failure, which can leave it dead for good. The SDK itself puts no deadline on a flush.
 */
export async function withClient<Value>(
  settings: Settings,
  errand: Errand,
  use: (client: SdkClient) => Promise<Value>,
): Promise<Value> {
  errand.signal.throwIfAborted();
  const over = new AbortController();
  const stop = (): void => over.abort();
  const timer = setTimeout(stop, errand.timeoutMs);
  errand.signal.addEventListener('abort', stop);
  let own: Sdk.LDClient | undefined;
  try {
    const client = settings.client ?? (own = await openClient(settings, errand.sdkOptions, over.signal));
    const late = once(over.signal, 'abort').then(() => {
      throw Object.assign(new Error(`no answer in ${errand.timeoutMs / 1000} s`), { code: 'ETIMEDOUT' });
    });
    return await Promise.race([late, use(client)]);
  } catch (error) {
    errand.signal.throwIfAborted();
    throw explain(error, errand.what, own === undefined);
  } finally {
    clearTimeout(timer);
    errand.signal.removeEventListener('abort', stop);
    own?.close();
    stop();
  }
}

async function openClient(
  { sdkKey, sdkOptions }: Settings,
  overrides: Sdk.LDOptions,
  signal: AbortSignal,
): Promise<Sdk.LDClient> {
  const sdk = await import('launchdarkly-node-server-sdk');
  // Once the errand is over, the SDK only announces retries that will not happen.
  const destination = (line: string): void => {
    if (!signal.aborted) process.stderr.write(`${redact(line)}\n`);
  };
  const client = sdk.init(sdkKey, {
    logger: sdk.basicLogger({ level: 'warn', destination }),
    ...sdkOptions,
    // These become the options of each request. `close` leaves a hung one open, which would keep the process alive.
    tlsParams: { ...sdkOptions?.tlsParams, signal } as Sdk.LDTLSOptions,
    diagnosticOptOut: true,
    ...overrides,
  });
  // Whatever it reports here also fails the errand.
  client.on('error', () => undefined);
  return client;
}

/** The SDKs give an HTTP status only in words. */
function explain(error: unknown, what: string, isUsersClient: boolean): Error {
  const text = excerpt(messageOf(error));
  const status = Number(/\berror (\d{3})\b/.exec(text)?.[1] ?? (isRecord(error) ? error.code : undefined));
  if ([401, 403, 404].includes(status) || /SDK key|Authentication failed/.test(text)) {
    const advice = isUsersClient
      ? "Check the client's SDK key and addresses. It stays dead after a refusal, so restart its worker."
      : 'Check LD_SDK_KEY and the addresses in sdkOptions.';
    return evalsError('UpstreamRefused', `${what} failed for good${status ? ` with HTTP ${status}` : ''}. ${advice}`);
  }
  const message = `${what} failed: ${text}`;
  if (status) return new UpstreamError(message, { status });
  // An error with no code, such as the 9.x SDK's own timeout, is still one of the network.
  const code = isRecord(error) && typeof error.code === 'string' ? error.code : 'ETIMEDOUT';
  return new UpstreamError(message, { code, cause: error });
}
