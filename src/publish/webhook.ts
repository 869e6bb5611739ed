import { createHmac } from 'node:crypto';
import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { registerSecret } from '../errors/secrets';
import { type Alert, type AlertEvent, isRunAlert } from './alert';
import { alertText } from './alert-wording';
import { dashboardUrl } from './dashboard-url';
import { type Destination, hashAddress } from './destination';
import { destinationUrl, post } from './post';

export interface WebhookOptions {
  /**
   * `whsec_` and a key in base64, with which each request is signed. Default: no signature. If the option is there,
   * `undefined` is refused, so that an unset environment variable cannot turn signing off.
   */
  secret?: string | undefined;
}

const SECRET_RULE = 'must be "whsec_" and a key in base64. To make one: echo "whsec_$(openssl rand -base64 32)"';

const secret = z
  .string({ error: 'is missing. Is its environment variable set?' })
  .trim()
  .transform((text) => text.replace(/^whsec_/, ''))
  .pipe(z.base64(SECRET_RULE).min(1, SECRET_RULE));

const optionsSchema = z.strictObject({ url: destinationUrl, secret: secret.exactOptional() });

/**
 * Posts alerts as JSON, by the Standard Webhooks specification.
 *
 * @param url It is kept as a secret. `undefined` is refused, so pass an environment variable as it is.
 */
export function webhook(url: string | undefined, options: WebhookOptions = {}): Destination {
  const checked = parseOptions('webhook', optionsSchema, { ...options, url });
  registerSecret(checked.url.href);
  registerSecret(checked.secret);
  return {
    kind: 'webhook',
    addressHash: hashAddress(checked.url),
    async sendAlert(event) {
      const body = JSON.stringify(payloadOf(event));
      const timestamp = String(Math.floor(Date.now() / 1000));
      await post(checked.url, body, {
        'webhook-id': event.id,
        'webhook-timestamp': timestamp,
        ...(checked.secret && { 'webhook-signature': sign(checked.secret, `${event.id}.${timestamp}.${body}`) }),
      });
    },
  };
}

const sign = (key: string, content: string): string =>
  `v1,${createHmac('sha256', Buffer.from(key, 'base64')).update(content).digest('base64')}`;

function payloadOf({ change, alert, key, runId, timestamp }: AlertEvent) {
  const type = { raised: alert.type, recovered: 'evals.recovered', sample: 'evals.test' }[change];
  const ended = change === 'recovered' && { cause: alert.type };
  return { type, timestamp, data: { key, runId, ...detailsOf(alert), ...ended, url: dashboardUrl(key, alert) } };
}

function detailsOf(alert: Alert) {
  if (isRunAlert(alert)) return { scorer: alert.scorer, ...alert.figures, cause: alert.text };
  if (alert.type !== 'evals.breached')
    return { cause: alert.type === 'evals.failing' ? alert.cause : alertText(alert) };
  const { scorer, passRate, ci95, minPassRate, traces, commonest } = alert;
  return { scorer, passRate, ci95, minPassRate, traces, label: commonest?.label };
}
