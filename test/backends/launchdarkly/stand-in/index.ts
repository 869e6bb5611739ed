import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { ingest } from './ingest';
import { Refusal, restRoutes, stateOf, write } from './routes';

export { CRITERION, GENERATION } from './ingest';

export const PROJECT = 'proj';
export const API_TOKEN = 'api-11111111-2222-3333-4444-555555555555';
export const SDK_KEY = 'sdk-66666666-7777-8888-9999-000000000000';

/** Answers with which an interception drops the connection, or keeps it open for ever. */
export const LOST = Symbol('lost');
export const HANG = Symbol('hang');

/**
 * LaunchDarkly on loopback, after the wire contract: REST, flag delivery and event ingest. Whatever it refuses or
 * drops through a client's fault is listed in `violations`.
 */
export async function startStandIn() {
  const service = { evaluations: {}, datasets: {}, tools: {}, judges: {}, runs: [], pageSize: 200 };
  const [requests, violations, interceptions] = [[], [], []];
  const contexts = new Map();
  const flags = () => ({
    segments: {},
    flags: Object.fromEntries(
      Object.entries(service.judges).map(([key, { direction, ...value }]) => {
        const contextTargets = [{ contextKind: 'evaluation', values: [PROJECT], variation: 1 }];
        return [
          key,
          {
            key,
            version: 1,
            on: true,
            variations: ['off target', value],
            fallthrough: { variation: 0 },
            contextTargets,
          },
        ];
      }),
    ),
  });
  const sdkRoutes = {
    'GET all': () => [
      200,
      `event: put\ndata: ${JSON.stringify({ data: flags() })}\n\n`,
      { 'content-type': 'text/event-stream' },
    ],
    'GET sdk/latest-all': flags,
    'POST diagnostic': () => [202],
    'POST bulk': ({ body, headers }) => {
      if (headers['x-launchdarkly-event-schema'] !== '4') throw new Refusal('bad schema');
      for (const event of body) {
        if (['index', 'identify'].includes(event.kind)) contexts.set(event.context.key, event.context);
        if (event.kind !== 'custom') continue;
        const run = service.runs.find(({ id }) => id === event.data?.runId);
        const dropped = ingest(run, event, event.context ?? contexts.get(event.contextKeys.evaluation));
        if (dropped) violations.push(`${event.key} was dropped: ${dropped}`);
      }
      return [202];
    },
  };
  const routes = restRoutes(service);

  function serve(request) {
    const { route, headers, body } = request;
    const isSdk = route in sdkRoutes;
    if (headers.authorization !== (isSdk ? SDK_KEY : API_TOKEN)) {
      return [401, { code: 'unauthorized', message: `Invalid key ${headers.authorization}` }];
    }
    try {
      if (!isSdk && !(route in routes)) throw new Refusal('no such route');
      if (body && headers['content-type'] !== 'application/json') throw new Refusal('bad content type');
      if (
        !isSdk &&
        !(headers['ld-api-version'] === '20240415' && headers.accept === 'application/json' && headers['user-agent'])
      ) {
        throw new Refusal('bad headers');
      }
      return (isSdk ? sdkRoutes : routes)[route](request) ?? [404, { code: 'not_found', message: 'Unknown resource.' }];
    } catch (error) {
      violations.push(`${route} was refused: ${error.message}`);
      return [400, { code: 'invalid_request', message: error.message }];
    }
  }

  const server = createServer(async (incoming, response) => {
    const { pathname, searchParams } = new URL(incoming.url, 'http://stand-in');
    const rest = pathname.split(`/api/v2/projects/${PROJECT}/`)[1];
    const segments = rest?.split('/').map(decodeURIComponent) ?? [pathname.slice(1)];
    const content = await text(incoming).catch(() => '');
    const request = {
      route: `${incoming.method} ${segments.map((segment, at) => (at % 2 ? '*' : segment)).join('/')}`,
      ids: segments.filter((_, at) => at % 2),
      query: Object.fromEntries(searchParams),
      headers: incoming.headers,
      body: content === '' ? undefined : JSON.parse(content),
    };
    requests.push(request);
    const interception = interceptions.find(({ route, left }) => route === request.route && left > 0);
    if (interception) interception.left--;
    const answer = (await interception?.answer(request, () => serve(request))) ?? serve(request);

    if (answer === LOST) return incoming.socket.resetAndDestroy();
    if (answer === HANG) return;
    const [status, body, headers] = Array.isArray(answer) ? answer : [200, answer];
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    if (typeof body === 'string') response.write(body);
    else response.end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const sdkOptions = { baseUri: url, streamUri: url, eventsUri: url };
  const requestsTo = (route) => requests.filter((request) => request.route === route);

  return Object.assign(service, {
    url,
    sdkOptions,
    /** For `launchDarkly`, with every address pointing here. */
    options: {
      projectKey: PROJECT,
      apiToken: API_TOKEN,
      sdkKey: SDK_KEY,
      apiBaseUri: url,
      uiBaseUri: `${url}/ui`,
      sdkOptions,
    },
    requests,
    violations,
    requestsTo,
    routes: () => requests.map(({ route }) => route),
    states: () => service.runs.map(stateOf),
    /** The data of every event of this name that was posted, accepted or not. */
    sent: (name) =>
      requestsTo('POST bulk').flatMap(({ body }) => body.filter(({ key }) => key === name).map(({ data }) => data)),
    /** Another writer's update. */
    edit: (key, settings) =>
      write(service, (service.evaluations[key] ??= { id: `id-of-${key}`, key, version: 0 }), settings),
    /**
     * Lets `answer(request, serve)` answer a route's next requests. If it gives nothing, the request is served.
     * The result ends the interception.
     */
    intercept(route, answer, times = 1) {
      const interception = { route, answer, left: times };
      interceptions.push(interception);
      return () => void (interception.left = 0);
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  });
}
