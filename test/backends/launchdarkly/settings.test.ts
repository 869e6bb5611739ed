import { inspect } from 'node:util';
import { expect, test } from '@jest/globals';
import { defineMonitor, latency, scorer } from '../../../src';
import { checkOptions } from '../../../src/backends/launchdarkly/options';
import { resolveSettings } from '../../../src/backends/launchdarkly/settings';
import { API_TOKEN, SDK_KEY } from './stand-in';
import { backend, evaluation } from './support';

const ENV = { LD_PROJECT_KEY: 'from-env', LD_API_TOKEN: `${API_TOKEN}\n`, LD_SDK_KEY: SDK_KEY };
const resolve = (options, env) => resolveSettings(checkOptions(options), env);
const fakeClient = (offline) => ({ track() {}, flush() {}, isOffline: () => offline });
const model = { provider: 'p', model: 'm', generate() {} };

test('an option wins over its variable, and that over the default; blank is unset', () => {
  const env = { ...ENV, LD_API_BASE_URI: 'http://api.test//', LD_UI_BASE_URI: ' ', LD_BASE_URI: 'http://flags.test' };
  expect(resolve({ projectKey: 'given', apiToken: ' ' }, env)).toMatchObject({
    projectKey: 'given',
    apiToken: API_TOKEN,
    apiBaseUri: 'http://api.test',
    uiBaseUri: 'https://app.launchdarkly.com',
  });
  expect(resolve({}, { ...env, LD_API_BASE_URI: '' }).apiBaseUri).toBe('https://app.launchdarkly.com');
});

test('all that is missing is named at once, and a client needs no SDK key', () => {
  expect(() => resolve({}, {})).toThrow(/set LD_PROJECT_KEY .*, LD_API_TOKEN .*, LD_SDK_KEY /);
  expect(resolve({ client: fakeClient(false) }, { ...ENV, LD_SDK_KEY: undefined }).projectKey).toBe('from-env');
});

test.each([
  [{ apiToken: `Bearer ${API_TOKEN}` }, /LD_API_TOKEN .* must be the key alone/],
  [{ apiBaseUri: 'api.test' }, /LD_API_BASE_URI .* must be an address/],
  [{ uiBaseUri: `http://user:${API_TOKEN}@ui.test` }, /LD_UI_BASE_URI .* must be an address/],
  [{ sdkOptions: { offline: true } }, /no result would reach/],
  [{ sdkOptions: { sendEvents: false } }, /no result would reach/],
  [{ client: fakeClient(true) }, /client: is offline/],
  [{ client: {} }, /client: must be a client/],
  [{ client: fakeClient(false), sdkOptions: {} }, /not both/],
  [{ promptSnippets: { 'a-b': '' } }, /only letters, digits/],
  [{ waitForSummary: 'soon' }, /waitForSummary: must be a duration/],
  [{ project: 'x' }, /"project"/],
])('bad options are refused (%#)', (options, message) => {
  expect(() => resolve(options, ENV)).toThrow(message);
  expect(() => resolve(options, ENV)).not.toThrow(API_TOKEN);
});

test('what LaunchDarkly cannot take is refused when it is defined', () => {
  const ld = backend();
  const twin = (name) => scorer(name, () => true);
  expect(() => evaluation({ key: 'Support:QA' })).toThrow(/key/);
  expect(() => evaluation({ scorers: [twin('Tone'), twin('tone')] })).toThrow('"Tone" and "tone" are one name');
  expect(evaluation({ scorers: [twin('Latency'), latency()] }).scorers).toHaveLength(2);
  expect(() => evaluation({ tools: { getOrder: ld.tool(() => 0) } })).toThrow('lowercase name');
  expect(() => defineMonitor({ key: 'm', every: '1m', scorers: [twin('a')], backend: ld })).toThrow('a monitor');
  for (const part of [{ tools: { lookup: ld.tool(() => 0) } }, { scorers: [ld.judge('lookup', { model })] }]) {
    expect(() => evaluation({ ...part, backend: undefined })).toThrow('"lookup" is held in LaunchDarkly');
  }
});

test('a definition shows no secret when it is printed', () => {
  const ld = backend();
  const printed = inspect(evaluation({ backend: ld, dataset: ld.dataset('faq') }), { depth: 9, showHidden: true });
  expect(printed).not.toMatch(new RegExp(`${API_TOKEN}|${SDK_KEY}`));
});
