const registry = Symbol.for('temporal-evals.secrets');
const registered = ((globalThis as { [registry]?: Set<string> })[registry] ??= new Set<string>());

const SECRET_VARIABLE = /(^|_)(KEY|TOKEN|SECRET|PASSWORD)S?$/i;
/** Narrower, because masking a project's key or a cache key in an output would change its score. */
const CREDENTIAL_VARIABLE = /(^|_)((API|ACCESS|SDK|SECRET)_?KEY|TOKEN|SECRET|PASSWORD)$/i;
const CREDENTIAL_SHAPES = /(?<=\bBearer )[\w.~+/=-]{8,}|\bsk-[\w*-]{8,}|(?<=:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)/g;
const MASK = '[redacted]';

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
  return mask(text, [...registered, ...fromEnvironment]).replace(CREDENTIAL_SHAPES, MASK);
}

/** For outputs, which must otherwise stay as they are. Short keys are left: they are placeholders such as "anything". */
export function redactOutput(json: string): string {
  return mask(
    json,
    [...registered].filter((secret) => secret.length >= 16 && /^[\w.~+/=-]+$/.test(secret)),
  );
}

function mask(text: string, secrets: string[]): string {
  return secrets.sort((a, b) => b.length - a.length).reduce((rest, secret) => rest.replaceAll(secret, MASK), text);
}
