import type { Context, Hono, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { z } from 'zod';
import { findScorer } from '../../analysis/annotated-rows';
import { calibrate } from '../../analysis/calibration';
import { invalidInput } from '../../errors/errors';
import { CalibrationSection } from '../../report/html/calibration';
import { toHtml } from '../../report/html/page';
import {
  MAX_ANSWER_LENGTH,
  MAX_AUTHOR_LENGTH,
  MAX_NOTE_LENGTH,
  readCorrection,
  subjectOf,
} from '../../runs/annotation';
import { describeIssues } from '../../steps/inputs';
import { parseJson } from '../../text/json';
import { links } from './links';
import { ownLabels, REVIEW_STYLES, ReviewPage, TargetHeading, toNextRow } from './review/page';
import type { Receipt, SeenRow } from './review/protocol';
import { nextRow, ownOf, QUEUE_LENGTH, readLabelledRow } from './review/queue';
import { findTarget } from './review/target';
import { ownerOf, type Site } from './site';

const optionalText = (max: number) =>
  z
    .string()
    .trim()
    .max(max)
    .optional()
    .transform((text) => text || undefined);

const name = z.string().min(1).max(MAX_AUTHOR_LENGTH);
const reviewer = { browser: name, author: optionalText(MAX_AUTHOR_LENGTH) };
const address = { run: z.string(), index: z.int().min(0) };
const subject = { ...address, contentHash: z.string(), scorer: z.string() };
const verdict = { value: z.enum(['pass', 'fail']), note: optionalText(MAX_NOTE_LENGTH) };

const aReviewer = z.strictObject(reviewer);
const aLabel = z.strictObject({ ...reviewer, ...subject, ...verdict, expectedOutput: optionalText(MAX_ANSWER_LENGTH) });
const aReceipt = z.strictObject({
  ...subject,
  author: name,
  writeId: z.string(),
  replaced: z.strictObject({ ...verdict, expectedOutput: z.json().optional(), writeId: z.string() }).optional(),
});
const aNextRequest = z.strictObject({
  ...reviewer,
  row: z.object(address).optional(),
  queue: z
    .strictObject({
      rows: z.array(z.strictObject(address)).max(QUEUE_LENGTH),
      areLabelled: z.boolean(),
      annotated: z.int(),
      scored: z.int(),
    })
    .optional(),
});

async function bodyOf<Body>({ req }: Context, schema: z.ZodType<Body>): Promise<Body> {
  const parsed = schema.safeParse(parseJson(await req.text()));
  if (parsed.success) return parsed.data;
  throw invalidInput(`That cannot be read: ${describeIssues(parsed.error)}`);
}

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
  maxSize: 1024 * 1024,
  // The rest of the body is never read, so the connection can carry no other request.
  onError: (context) => context.json({ message: 'The body is larger than 1 MiB.' }, 413, { connection: 'close' }),
});

const overlaps = ({ req }: Context): boolean => req.query('overlap') === '1';

/** Annotating rows, and what the annotations say of a judge. */
export function addReviewRoutes(app: Hono, site: Site): void {
  const { store } = site;

  async function readSeenRow(seen: SeenRow & { scorer: string }) {
    const { run, row, annotations } = await readLabelledRow(store, seen, seen.scorer);
    findScorer({ name: run.id, config: run.spec.config }, seen.scorer);
    const key = { scorer: seen.scorer, ...subjectOf(row) };
    if (row.trace === undefined || key.contentHash !== seen.contentHash)
      throw invalidInput('The row has changed since it was shown. Reload the page.');
    return { run, row, annotations, key };
  }

  app.get('/review', async (context) => {
    const target = await findTarget(site, context.req.query());
    const frame = { title: `Review for ${target.scorer.name}`, within: ownerOf(target.record) };
    const view = <ReviewPage target={target} overlaps={overlaps(context)} />;
    return context.html(site.page({ ...frame, styles: [REVIEW_STYLES], scripts: ['review'] }, view));
  });

  app.post('/review/*', ownPagesOnly, smallBodyOnly);

  app.post('/review/next', async (context) => {
    const request = await bodyOf(context, aNextRequest);
    const target = await findTarget(site, context.req.query());
    const { queue, found } = await nextRow(store, target, request, overlaps(context));
    return context.json(toNextRow(target, request, queue, found));
  });

  app.post('/review/own', async (context) => {
    const who = await bodyOf(context, aReviewer);
    return context.json(toHtml(await ownLabels(await findTarget(site, context.req.query()), who)));
  });

  app.post('/review/annotation', async (context) => {
    const { value, note, expectedOutput: typed, browser, author: typedName, ...seen } = await bodyOf(context, aLabel);
    const { run, row, annotations, key } = await readSeenRow(seen);
    const { expectedOutput, problem } = readCorrection(row, value, typed);
    if (problem !== undefined) throw invalidInput(`Mend or clear the corrected answer: ${problem}.`);
    const author = ownOf(annotations, { browser, author: typedName })?.author ?? typedName ?? browser;
    const earlier = await store.annotations.find(run.key, { ...key, author });
    const { annotation: was, writeId: earlierWrite = '' } = earlier ?? {};
    const annotation = { ...key, author, value, note, expectedOutput, randomIn: was?.randomIn };
    const writeId = await store.annotations.put(run.key, [annotation]);
    const replaced = was && {
      value: was.value,
      note: was.note,
      expectedOutput: was.expectedOutput,
      writeId: earlierWrite,
    };
    const receipt: Receipt = { ...seen, author, writeId, replaced };
    return context.json(receipt);
  });

  app.post('/review/undo', async (context) => {
    const { author, writeId, replaced, ...seen } = await bodyOf(context, aReceipt);
    const { run, annotations, key } = await readSeenRow(seen);
    const { randomIn } = annotations.find((other) => other.author === author) ?? {};
    const restore = ({ writeId, ...verdict }: NonNullable<typeof replaced>) => ({
      annotation: { ...key, ...verdict, author, randomIn },
      writeId,
    });
    return context.json(
      await store.annotations.undo(run.key, { ...key, author }, writeId, replaced && restore(replaced)),
    );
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
