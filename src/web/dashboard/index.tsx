import { Hono } from 'hono';
import { EvalsError } from '../../errors/errors';
import type { Store } from '../../store/store';
import { addComparisonRoutes } from './comparison-routes';
import { addLeaderboardRoutes } from './leaderboard-routes';
import { addListRoutes } from './list-routes';
import { addMonitorRoutes } from './monitor-routes';
import { addReviewRoutes } from './review-routes';
import { addRunRoutes } from './run-routes';
import { type DashboardOptions, notFound, Site } from './site';

const HEADERS = {
  // Each page states the rest of its policy itself, as a report must. This part works only as a header.
  'content-security-policy': "frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

const REFUSALS = new Map<string, { status: 400 | 404 | 422; title: string }>([
  ['InvalidInput', { status: 400, title: 'Bad request' }],
  ['RunNotFound', { status: 404, title: 'Not found' }],
  ['NotComparable', { status: 422, title: 'These runs cannot be compared' }],
]);

/** Pages about the runs of the store's namespace. They write nothing but annotations. */
export function dashboard(store: Store, options: DashboardOptions = {}): Hono {
  const site = new Site(store, options);
  const app = new Hono();
  app.get('*', async (context, next) => {
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    await next();
  });

  addListRoutes(app, site);
  addRunRoutes(app, site);
  addComparisonRoutes(app, site);
  addLeaderboardRoutes(app, site);
  addMonitorRoutes(app, site);
  addReviewRoutes(app, site);

  app.get('*', () => {
    throw notFound('There is no such page.');
  });

  app.onError((error, context) => {
    const refusal = EvalsError.is(error) ? REFUSALS.get(error.type) : undefined;
    if (refusal === undefined) options.onError?.(error);
    const { status, title } = refusal ?? { status: 500 as const, title: 'This page failed' };
    const problem = (
      <>
        <h1>{title}</h1>
        <p class="note">{refusal === undefined ? 'The server’s log has the cause.' : error.message}</p>
      </>
    );
    return context.html(site.page({ title }, problem), status);
  });
  return app;
}
