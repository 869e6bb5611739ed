import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { registerSecret } from '../errors/secrets';
import type { AlertEvent } from './alert';
import { alertText, recoveryText } from './alert-wording';
import { dashboardUrl } from './dashboard-url';
import { type Destination, hashAddress } from './destination';
import { destinationUrl, post } from './post';

/** Slack takes about one message a second. */
const MESSAGE_GAP_MS = 1000;

const HEADLINES = {
  raised: (key: string) => `:red_circle: *${key}* needs attention`,
  recovered: (key: string) => `:large_green_circle: *${key}* has recovered`,
  sample: (key: string) => `:test_tube: A test of the alerts of *${key}*, with made-up figures`,
};

/**
 * Posts alerts to a Slack channel.
 *
 * @param url An incoming webhook's URL, which is a secret. `undefined` is refused, so pass an environment variable as it is.
 */
export function slack(url: string | undefined): Destination {
  const checked = parseOptions('slack', z.object({ url: destinationUrl }), { url });
  registerSecret(checked.url.href);
  let nextAt = 0;
  return {
    kind: 'slack',
    addressHash: hashAddress(checked.url),
    async sendAlert(event) {
      const sendAt = Math.max(Date.now(), nextAt);
      nextAt = sendAt + MESSAGE_GAP_MS;
      await sleep(Math.max(0, sendAt - Date.now()));
      await post(checked.url, JSON.stringify({ text: messageOf(event) }));
    },
  };
}

function messageOf({ change, alert, key, runId }: AlertEvent): string {
  const url = dashboardUrl(key, alert);
  return [
    HEADLINES[change](key),
    escape(change === 'recovered' ? recoveryText(alert) : alertText(alert)),
    ...(change === 'sample' ? [] : [`Run \`${escape(runId)}\``]),
    ...(url === undefined ? [] : [`<${escape(url)}|Open the dashboard>`]),
  ].join('\n');
}

/** Slack reads `<…>` as a link or a mention, such as one of the whole channel. */
const escape = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
