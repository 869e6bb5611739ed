import type { LDOptions } from 'launchdarkly-node-server-sdk';
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { type Duration, duration, parseOptions } from '../../errors/options';
import { registerSecret } from '../../errors/secrets';
import { aDispatcher } from '../../http/http';
import type { PromptMessage } from '../../models/prompt';
import { isRecord } from '../../text/json';

/** The name by which runs, tools and judges know this backend. */
export const NAME = 'LaunchDarkly';

export interface EvaluationContext {
  kind: 'evaluation';
  key: string;
  [attribute: string]: string;
}

/** What is used of a client of `launchdarkly-node-server-sdk` 7 or `@launchdarkly/node-server-sdk` 9. */
export interface SdkClient {
  isOffline(): boolean;
  initialized(): boolean;
  waitForInitialization(options: { timeout: number }): Promise<unknown>;
  variation(key: string, context: EvaluationContext, fallback: null): Promise<unknown>;
  identify(context: EvaluationContext): void;
  track(key: string, context: EvaluationContext, data: unknown, metricValue: number): void;
  flush(callback: (error: Error | null) => void): unknown;
}

/** A setting comes from its option, else from its variable, else from its default. Blank counts as unset. */
export interface LaunchDarklyOptions {
  /** Default: `LD_PROJECT_KEY`. */
  projectKey?: string | undefined;
  /** For the REST API. Default: `LD_API_TOKEN`. */
  apiToken?: string | undefined;
  /** For events and judges, of the same project. Unused with `client`. Default: `LD_SDK_KEY`. */
  sdkKey?: string | undefined;
  /** The REST host. Default: `LD_API_BASE_URI`, else `https://app.launchdarkly.com`. */
  apiBaseUri?: string | undefined;
  /** The host in a run's link. Default: `LD_UI_BASE_URI`, else `https://app.launchdarkly.com`. */
  uiBaseUri?: string | undefined;
  /** Your own SDK client, which is never closed for you. Not together with `sdkOptions`. */
  client?: SdkClient;
  /** For the SDK clients that this backend opens, such as `eventsUri`, `streamUri` and `baseUri`. */
  sdkOptions?: LDOptions;
  /** Fills `{{snippet.name}}` in prompts. A snippet may use the row's variables. Default: none. */
  promptSnippets?: Record<string, string>;
  /** Describes a task that is a plain function; `llm` describes itself. Default: `custom`, `unspecified`, no prompt. */
  generation?: { provider?: string; model?: string; prompt?: string | readonly PromptMessage[] };
  /** How long a run waits for LaunchDarkly to count every row. Default: 0, so it asks once. */
  waitForSummary?: Duration;
  /** The longest that a REST request, or the arrival of the judges' flags, may take. Default: 30 seconds. */
  requestTimeout?: Duration;
  /** The longest that one flush of events may take. Default: 15 seconds. */
  flushTimeout?: Duration;
  /** Gets a line with the `eventId` and `emittedAt` of each event that is sent. Default: writes it to stdout. */
  log?: (line: string) => void;
  /** An undici dispatcher for REST requests, as for a private certificate. Default: direct, or the environment's proxy. */
  dispatcher?: Dispatcher;
}

const having = <Value>(methods: string[], message: string) =>
  z.custom<Value>((value) => isRecord(value) && methods.every((name) => typeof value[name] === 'function'), message);

const timeout = duration.refine((ms) => ms >= 1 && ms <= 240_000, 'must be from 1 ms to 4 minutes');
const message = z.strictObject({ role: z.string().min(1), content: z.string() });

const schema = z
  .strictObject({
    projectKey: z.string().optional(),
    apiToken: z.string().optional(),
    sdkKey: z.string().optional(),
    apiBaseUri: z.string().optional(),
    uiBaseUri: z.string().optional(),
    client: having<SdkClient>(['track', 'flush', 'isOffline'], 'must be a client of a LaunchDarkly server SDK')
      .refine((client) => !client.isOffline(), 'is offline, so no result would reach LaunchDarkly')
      .optional(),
    sdkOptions: z
      .custom<LDOptions>(isRecord, 'must be an object')
      .refine(
        ({ offline, sendEvents }) => offline !== true && sendEvents !== false,
        'with offline or without sendEvents, no result would reach LaunchDarkly',
      )
      .optional(),
    promptSnippets: z
      .record(z.string(), z.string())
      .refine(
        (snippets) => Object.keys(snippets).every((name) => /^\w+$/.test(name)),
        'a name may hold only letters, digits and "_", or {{snippet.name}} could not refer to it',
      )
      .default({}),
    generation: z
      .strictObject({
        provider: z.string().min(1).optional(),
        model: z.string().min(1).optional(),
        prompt: z
          .union([z.string().transform((content) => [{ role: 'system', content }]), z.array(message)])
          .optional(),
      })
      .default({}),
    waitForSummary: duration.transform(Math.ceil).default(0),
    requestTimeout: timeout.transform(Math.ceil).default(30_000),
    flushTimeout: timeout.transform(Math.ceil).default(15_000),
    log: z.custom<(line: string) => void>((value) => typeof value === 'function', 'must be a function').optional(),
    dispatcher: aDispatcher.optional(),
  })
  .refine(({ client, sdkOptions }) => !(client && sdkOptions), 'give client or sdkOptions, not both');

export type CheckedOptions = z.output<typeof schema>;

export function checkOptions(options: LaunchDarklyOptions): CheckedOptions {
  const checked = parseOptions('launchDarkly', schema, options);
  registerSecret(checked.apiToken?.trim());
  registerSecret(checked.sdkKey?.trim());
  return checked;
}
