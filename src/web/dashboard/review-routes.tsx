import type { Hono, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { z } from 'zod';
import { findScorer, surveyRows } from '../../analysis/annotated-rows';
import { calibrate } from '../../analysis/calibration';
import { invalidInput } from '../../common/errors';
import { parseJson } from '../../common/json';
import { CalibrationSection } from '../../report/html/calibration';
import { toHtml } from '../../report/html/page';
import { AnnotationIndex, MAX_AUTHOR_LENGTH, MAX_NOTE_LENGTH, subjectOf } from '../../runs/annotation';
import { describeIssues } from '../../steps/inputs';
import { links } from './links';
import { BlindRow, REVIEW_STYLES, ReviewPage, TargetHeading } from './review/page';
import { REVIEW_SCRIPT } from './review/script';
import { findTarget } from './review/target';
import { ownerOf, type Site } from './site';
import { findRow } from './whole-row';

/** Finding the next rows takes a pass over the whole run, so a page is given this many at once. */
const QUEUE = 200;

const optionalText = (max: number) =>
  z
    .string()
    .trim()
    .max(max)
    .optional()
    .transform((text) => text || undefined);

const posted = z.strictObject({
  run: z.string(),
  index: z.int().min(0),
  contentHash: z.string(),
  scorer: z.string(),
  /** Null takes the author's annotation back. */
  value: z.enum(['pass', 'fail']).nullable(),
  note: optionalText(MAX_NOTE_LENGTH),
  author: optionalText(MAX_AUTHOR_LENGTH),
});

/**
 * Any page that the user has open can post to loopback, and the browser adds a saved password by itself. It sends
 * `Sec-Fetch-Site` only to loopback and over HTTPS, and `Origin` always. No form can send JSON.
 */
const ownPagesOnly: MiddlewareHandler = async (context, next) => {
  const { 'sec-fetch-site': site, origin, host, 'content-type': type = '' } = context.req.header();
  const isOwn =
    site === undefined ? origin === undefined || origin.replace(/^https?:\/\//, '') === host : site === 'same-origin';
  if (isOwn && /^application\/json\b/i.test(type)) return next();
  return context.json({ message: "Only the dashboard's own pages may post here, as JSON." }, 403);
};

const smallBodyOnly = bodyLimit({
  maxSize: 128 * 1024,
  // The rest of the body is never read, so the connection can carry no other request.
  onError: (context) => context.json({ message: 'The body is larger than 128 KiB.' }, 413, { connection: 'close' }),
});

/** Annotating rows, and what the annotations say of a judge. */
export function addReviewRoutes(app: Hono, site: Site): void {
  const { store } = site;

  app.get('/review', async (context) => {
    const target = await findTarget(site, context.req.query());
    const scorer = target.scorer.name;
    const survey = await surveyRows(target.rows, scorer, QUEUE);
    const [next] = survey.upcoming.slice(0, 1).map(target.addressOf);
    const first = next && (await findRow(store, next.run, String(next.index)));
    const frame = { title: `Review for ${scorer}`, within: ownerOf(target.record) };
    const assets = { styles: [REVIEW_STYLES], scripts: [REVIEW_SCRIPT] };
    return context.html(site.page({ ...frame, ...assets }, <ReviewPage {...{ target, survey, first }} />));
  });

  app.get('/review/row', async (context) => {
    const { run: runName, index, scorer = '' } = context.req.query();
    const { run, row } = await findRow(store, runName, index);
    const annotations = new AnnotationIndex(await store.annotations.list(run.key, row.id)).of(row);
    const isAnnotated = annotations.some((annotation) => annotation.scorer === scorer);
    return context.json({ html: toHtml(<BlindRow {...{ run, row, scorer }} />), isAnnotated });
  });

  app.post('/review/annotation', ownPagesOnly, smallBodyOnly, async (context) => {
    const parsed = posted.safeParse(parseJson(await context.req.text()));
    if (!parsed.success) throw invalidInput(`That is no annotation: ${describeIssues(parsed.error)}`);
    const { scorer, value, note, author, ...seen } = parsed.data;
    const { run, row } = await findRow(store, seen.run, String(seen.index));
    findScorer({ name: run.id, config: run.spec.config }, scorer);
    const key = { scorer, ...subjectOf(row), author };
    if (row.trace === undefined || key.contentHash !== seen.contentHash)
      throw invalidInput('The row has changed since it was shown. Reload the page.');
    await (value === null
      ? store.annotations.undo(run.key, key, (await store.annotations.find(run.key, key))?.writeId ?? '')
      : store.annotations.put(run.key, [{ ...key, value, note }]));
    return context.json({});
  });

  app.get('/calibration', async (context) => {
    const target = await findTarget(site, context.req.query());
    const scorer = target.scorer.name;
    const title = `How far to trust ${scorer}`;
    const view = (
      <>
        <TargetHeading title={title} target={target} link={links.calibration}>
          <a href={links.review({ ...target.query, scorer })}>Annotate more</a>
        </TargetHeading>
        <CalibrationSection calibration={await calibrate(target.rows, scorer)} />
      </>
    );
    return context.html(site.page({ title, within: ownerOf(target.record) }, view));
  });
}
