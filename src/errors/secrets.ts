const registry = Symbol.for('temporal-evals.secrets');
const registered = ((globalThis as { [registry]?: Set<string> })[registry] ??= new Set<string>());

const SECRET_VARIABLE = /(^|_)(KEY|TOKEN|SECRET|PASSWORD)S?$/i;
/** Narrower, because a project's key or a cache key belongs in an output. */
const CREDENTIAL_VARIABLE = /(^|_)((API|ACCESS|SDK|SECRET)_?KEY|TOKEN|SECRET|PASSWORD)$/i;
const CREDENTIAL_SHAPES = /(?<=\bBearer )[\w.~+/=-]{8,}|\bsk-[\w*-]{8,}|(?<=:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)/g;
const PIECE_CHARS = 8;

export const MASK = '[redacted]';

/** Makes {@link redact} remove this value from then on. */
export function registerSecret(secret: string | undefined): void {
  if (secret !== undefined && secret.length >= 6) registered.add(secret);
}

/** Registers the environment's API keys, which a task may hand to a client of its own. */
export function registerEnvironmentKeys(): void {
  for (const [name, value] of Object.entries(process.env)) if (CREDENTIAL_VARIABLE.test(name)) registerSecret(value);
}

/** For error text and logs: removes registered secrets, secret-named environment values and credential shapes. */
export function redact(text: string): string {
  const fromEnvironment = Object.entries(process.env).flatMap(([name, value = '']) =>
    SECRET_VARIABLE.test(name) && value.length >= 8 ? [value] : [],
  );
  return mask(text, [...registered, ...secretsInData(), ...fromEnvironment]).replace(CREDENTIAL_SHAPES, MASK);
}

/** The secrets that are masked in data, as they may be spelt there. Shorter ones are placeholders such as "anything". */
function secretsInData(): string[] {
  if (spelt.of === registered.size) return spelt.secrets;
  const long = [...registered].filter((secret) => secret.length >= 16);
  const secrets = [...new Set(long.flatMap((secret) => [secret, escapeJson(secret), encodeURIComponent(secret)]))];
  spelt = { of: registered.size, secrets };
  return secrets;
}

/** Secrets are only ever added, so their number tells whether this is up to date. */
let spelt = { of: 0, secrets: [] as string[] };

const escapeJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** A JSON value without the registered secrets. It is the same object if it held none. */
export function redactData<Value>(value: Value): Value {
  const secrets = secretsInData();
  if (secrets.length === 0 || value === undefined) return value;
  const json = JSON.stringify(value);
  if (!secrets.some((secret) => json.includes(escapeJson(secret)))) return value;
  const masked = JSON.stringify(value, (_name, item: unknown) => {
    if (typeof item === 'string') return mask(item, secrets);
    if (typeof item === 'number') return secrets.includes(String(item)) ? MASK : item;
    if (typeof item !== 'object' || item === null || Array.isArray(item)) return item;
    return Object.fromEntries(Object.entries(item).map(([name, child]) => [mask(name, secrets), child]));
  });
  return masked === json ? value : (JSON.parse(masked) as Value);
}

/** A file's content without the registered secrets. It is the same buffer if it held none. */
export function redactFile(content: Buffer): Buffer {
  const secrets = secretsInData().filter((secret) => content.includes(secret));
  if (secrets.length === 0) return content;
  // Latin-1 gives every byte back as it was, so only a secret changes, whatever the file's format.
  const asBytes = secrets.map((secret) => Buffer.from(secret).toString('latin1'));
  return Buffer.from(mask(content.toString('latin1'), asBytes), 'latin1');
}

/** For text that quotes a secret and may have cut it short or changed its case: removes each piece that is long enough to tell. */
export function redactPieces(text: string): string {
  const pieces = secretsInData().flatMap((secret) =>
    Array.from({ length: secret.length - PIECE_CHARS + 1 }, (_, at) =>
      secret.slice(at, at + PIECE_CHARS).toLowerCase(),
    ),
  );
  const known = new Set(pieces);
  let redacted = '';
  let hiddenUntil = -1;
  for (let at = 0; at < text.length; at++) {
    if (known.has(text.slice(at, at + PIECE_CHARS).toLowerCase())) {
      if (at > hiddenUntil) redacted += MASK;
      hiddenUntil = at + PIECE_CHARS;
    }
    if (at >= hiddenUntil) redacted += text.charAt(at);
  }
  return redacted;
}

function mask(text: string, secrets: string[]): string {
  return secrets.sort((a, b) => b.length - a.length).reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
}
