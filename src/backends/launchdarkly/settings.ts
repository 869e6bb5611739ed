import { invalidDefinition } from '../../errors/errors';
import { registerSecret } from '../../errors/secrets';
import type { CheckedOptions } from './options';

const DEFAULT_HOST = 'https://app.launchdarkly.com';
const VARIABLES = {
  projectKey: 'LD_PROJECT_KEY',
  apiToken: 'LD_API_TOKEN',
  sdkKey: 'LD_SDK_KEY',
  apiBaseUri: 'LD_API_BASE_URI',
  uiBaseUri: 'LD_UI_BASE_URI',
} as const;
type Name = keyof typeof VARIABLES;

export type Settings = Omit<CheckedOptions, Name> & Record<Name, string>;

/**
 * Completes the options from the environment. That waits until a run needs them, so that a file also loads where
 * there are no credentials. No message quotes a value, since any of them may be a misplaced secret.
 */
export function resolveSettings(options: CheckedOptions, env = process.env): Settings {
  const read = (name: Name): string => options[name]?.trim() || env[VARIABLES[name]]?.trim() || '';
  const label = (name: Name): string => `${VARIABLES[name]} (or the option ${name})`;

  const secrets: Name[] = options.client === undefined ? ['apiToken', 'sdkKey'] : ['apiToken'];
  const missing = ['projectKey' as const, ...secrets].filter((name) => read(name) === '');
  if (missing.length > 0) throw invalidDefinition(`launchDarkly: set ${missing.map(label).join(', ')}.`);
  for (const name of secrets) {
    registerSecret(read(name));
    if (/[^!-~]/.test(read(name))) {
      throw invalidDefinition(`launchDarkly: ${label(name)} must be the key alone, with no spaces and no "Bearer".`);
    }
  }

  function address(name: Name): string {
    const text = read(name) || DEFAULT_HOST;
    if (/^https?:\/\/[^?#@\s]+$/i.test(text) && URL.canParse(text)) return text.replace(/\/+$/, '');
    throw invalidDefinition(`launchDarkly: ${label(name)} must be an address such as ${DEFAULT_HOST}.`);
  }
  return {
    ...options,
    projectKey: read('projectKey'),
    apiToken: read('apiToken'),
    sdkKey: read('sdkKey'),
    apiBaseUri: address('apiBaseUri'),
    uiBaseUri: address('uiBaseUri'),
  };
}
