import { isRecord, parseJson } from '../text/json';

/** What a service's error body says, whichever provider's format it has. */
export interface ErrorBody {
  message?: string;
  /** One of {@link CODES} if it applies, and otherwise the service's own code. */
  code?: string;
  /** The status that the body names or implies. It matters when the body came inside a 200. */
  status?: number;
  retryAfterMs?: number;
}

/** Failures that their status alone would misjudge. Providers name them in many ways, and these are our names. */
export const CODES = { spentQuota: 'insufficient_quota', badKey: 'invalid_api_key', flagged: 'moderation' } as const;

const QUOTA_CODE = /insufficient_(quota|balance|credits|funds)|billing|credit_balance|spend_limit|usage_limit/;
// Anthropic gives these two the type of any bad request, so their words are all that sets them apart.
const QUOTA_WORDS = /credit balance is too low|reached your specified (workspace )?API usage limits/;
const BAD_KEY_CODE = /^(invalid_api_key|API_KEY_(INVALID|EXPIRED))$/;
const BAD_KEY_WORDS = /^(API key (not valid|expired)|Please pass a valid API key|Incorrect API key)/;

const STATUS_BY_CODE: [RegExp, number][] = [
  [/rate_?limit|too_many_requests|slow_down|resource_exhausted|insufficient_quota/i, 429],
  [/authentication|unauthenticated|unauthorized|invalid_api_key/i, 401],
  [/permission|forbidden|moderation/i, 403],
  [/not_found/i, 404],
  [/invalid_(request|argument|prompt)|bad_?request|context_(length|size)|content_(filter|policy)/i, 400],
];

const MAX_LAYERS = 5;

type Fields = Record<string, unknown>;

const texts = (values: unknown[]): string[] => values.filter((value) => typeof value === 'string');
const records = (value: unknown): Fields[] => [value].flat().filter(isRecord);
const metadataOf = ({ metadata }: Fields): Fields => (isRecord(metadata) ? metadata : {});

/** Reads an error body, as text or parsed, or an SDK's error that holds one. */
export function readErrorBody(body: unknown): ErrorBody {
  const layers = layersOf(body);
  const details = layers.flatMap((layer) => records(layer.details));
  const messages = texts(layers.flatMap((layer) => [plainRaw(layer), layer.message, layer.error]));
  const names = texts([
    ...layers.flatMap(({ code, type, status }) => [code, type, status]),
    ...details.flatMap(({ error_code, reason }) => [error_code, reason]),
  ]);
  const says = (code: RegExp, words: RegExp): boolean =>
    names.some((name) => code.test(name)) || messages.some((message) => words.test(message));

  let code = texts(layers.map((layer) => layer.code))[0];
  if (says(QUOTA_CODE, QUOTA_WORDS) || details.some(isDailyQuota)) code = CODES.spentQuota;
  else if (says(BAD_KEY_CODE, BAD_KEY_WORDS)) code = CODES.badKey;
  else if (layers.some((layer) => Array.isArray(metadataOf(layer).reasons))) code = CODES.flagged;

  return {
    message: messages[0],
    code,
    status: statusOf(layers, texts([code, ...names])),
    retryAfterMs: retryDelayOf(details),
  };
}

/**
 * The body and the errors inside it, innermost first. Google puts its body in a list, and OpenRouter passes on
 * the provider's own as `metadata.raw`.
 */
function layersOf(body: unknown): Fields[] {
  const layers: Fields[] = [];
  let next = body;
  while (layers.length < MAX_LAYERS) {
    const [layer] = records(typeof next === 'string' ? parseJson(next) : next);
    if (layer === undefined) break;
    layers.unshift(layer);
    next = layer.error ?? metadataOf(layer).raw;
  }
  return layers;
}

/** A provider's own error that was passed on as plain words. */
function plainRaw(layer: Fields): string | undefined {
  const { raw } = metadataOf(layer);
  return typeof raw === 'string' && raw.trim() !== '' ? raw : undefined;
}

function statusOf(layers: Fields[], names: string[]): number | undefined {
  const named = layers
    .flatMap(({ code, status, status_code }) => [code, status, status_code])
    .map((value) => (typeof value === 'string' ? Number(value) : value))
    .find((value): value is number => typeof value === 'number' && value >= 400 && value < 600);
  return named ?? STATUS_BY_CODE.find(([pattern]) => names.some((name) => pattern.test(name)))?.[1];
}

/** Google answers 429 to both, but a day's quota is not back within any run's patience, as a minute's is. */
function isDailyQuota({ violations }: Fields): boolean {
  return texts(records(violations).map(({ quotaId }) => quotaId)).some((id) => /PerDay|Daily/i.test(id));
}

/** Google's `RetryInfo` holds seconds, as in `37s` or `0.5s`. */
function retryDelayOf(details: Fields[]): number | undefined {
  const delay = texts(details.map(({ retryDelay }) => retryDelay)).find((text) => /^\d{1,9}(\.\d+)?s$/.test(text));
  return delay === undefined ? undefined : Math.ceil(parseFloat(delay) * 1000);
}
