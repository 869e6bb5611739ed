import type { Model } from './model';

/** The services that refuse some of what other servers of the Chat Completions API take. */
const SERVICES = [
  { service: 'openai', host: /(^|\.)(api\.openai|azure)\.com$/, name: /^(openai|azure)(?!-compatible)/i },
  { service: 'anthropic', host: /^api\.anthropic\.com$/, name: /^anthropic/i },
  { service: 'google', host: /\.googleapis\.com$/, name: /gemini|google|vertex/i },
  { service: 'mistral', host: /\.mistral\.ai$/, name: /mistral/i },
  { service: 'groq', host: /^api\.groq\.com$/, name: /groq/i },
] as const;

export type Service = (typeof SERVICES)[number]['service'];

/** Goes by the endpoint, and for any other host, such as a proxy, by the provider's name. */
export function serviceOf({ endpoint = '', provider }: Pick<Model, 'endpoint' | 'provider'>): Service | undefined {
  const hostname = URL.parse(endpoint)?.hostname ?? '';
  return (SERVICES.find(({ host }) => host.test(hostname)) ?? SERVICES.find(({ name }) => name.test(provider)))
    ?.service;
}
