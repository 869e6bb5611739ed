import type { Child } from 'hono/jsx';
import { canBeAnnotated, MIN_SAMPLE, surveyRows } from '../../../analysis/annotated-rows';
import { renderTemplate } from '../../../datasets/template';
import { Badge, Field, Table, toHtml } from '../../../report/html/page';
import { glimpse, RowDetail } from '../../../report/html/row-detail';
import { gistOf } from '../../../report/readable';
import { contentHashOf, MAX_AUTHOR_LENGTH, MAX_NOTE_LENGTH } from '../../../runs/annotation';
import type { RowResult } from '../../../runs/row-result';
import { unitOf } from '../../../runs/window-gates';
import { asText, type Json } from '../../../text/json';
import { links } from '../links';
import { evidenceLinks, type FoundRow } from '../whole-row';
import type { NextRow, Queue, Reviewer } from './protocol';
import { type LabelledRow, ownOf } from './queue';
import type { Target } from './target';

export const REVIEW_STYLES = `
#review-bar { position: sticky; top: 0; z-index: 1; background: var(--page); padding: 8px 0 0; }
#review-bar .controls { margin: 0 0 8px; align-items: start; }
#review-bar :is(#pass, #fail) { font-weight: 600; color: var(--tone); border-color: currentColor; min-width: 92px; }
#note, #correction { flex: 1 1 200px; min-width: 0; }
#correction { field-sizing: content; max-height: 30vh; resize: none; }
#author { width: 160px; margin-left: 6px; }
.reviewer { justify-content: space-between; margin-bottom: 2px; }
.reviewer .note { flex: 1 1 320px; margin: 0; }
kbd { font: 11px var(--mono); color: var(--muted); border: 1px solid var(--line); border-radius: 4px; padding: 0 5px; }
#review-said { min-height: 1.5em; margin: 0; padding-bottom: 8px; }
#review-row[aria-busy] { opacity: 0.55; transition: opacity 0.15s 0.8s; }
#review-row .rubric { border-bottom: 1px solid var(--line); padding: 18px; gap: 8px; }
#review-row .detail pre { font-size: 13.5px; }
#own-labels { margin-top: 20px; }
#own-labels td.wrap { min-width: 140px; }
#own-labels button { padding: 2px 10px; }
@media (max-width: 720px) {
  #review-bar :is(#pass, #fail, #undo) { flex: 1; }
  #note { order: 1; flex-basis: 100%; }
  #correction { flex-basis: 140px; }
  kbd { display: none; }
}
`;

/** The heading of a page about a target, with links to the same page for its other scorers. */
export function TargetHeading(props: { title: string; target: Target; link: typeof links.review; children: Child }) {
  const { record, scorer, query, origin } = props.target;
  const others = record.spec.config.scorers.filter((other) => canBeAnnotated(other) && other.name !== scorer.name);
  return (
    <>
      <h1>{props.title}</h1>
      <p class="facts">
        <a href={origin.href}>{origin.text}</a>
        {props.children}
        {others.map(({ name }) => (
          <a href={props.link({ ...query, scorer: name })}>Switch to {name}</a>
        ))}
      </p>
    </>
  );
}

/** The frame. Which row comes first depends on the reviewer, so `browser/pages/review.ts` asks for it. */
export function ReviewPage({ target, overlaps }: { target: Target; overlaps: boolean }) {
  const scorer = target.scorer.name;
  const query = { ...target.query, scorer };
  const overlapping = { ...query, overlap: '1' };
  return (
    <>
      <TargetHeading title={`Review for ${scorer}`} target={target} link={links.review}>
        <a href={links.calibration(query)}>Compare with the judge</a>
        <a href={links.review(overlaps ? query : overlapping)}>
          {overlaps ? 'Take unlabelled rows first' : 'Label the same rows as others'}
        </a>
      </TargetHeading>
      <div class="controls reviewer">
        <p class="note">
          <b id="review-count">0</b> of <span id="review-total">0</span> annotated. The{' '}
          {target.record.spec.kind === 'monitor' ? `${unitOf(target.record.spec)}s` : 'rows'} come in a random order,
          without anyone’s verdict. A corrected pass rate takes at least {MIN_SAMPLE}.
        </p>
        <label class="muted">
          Your name
          <input id="author" maxlength={MAX_AUTHOR_LENGTH} />
        </label>
      </div>
      <div id="review-bar" data-target={String(new URLSearchParams(overlaps ? overlapping : query))}>
        <div class="controls">
          <button type="button" id="pass" class="passed" aria-keyshortcuts="p">
            Pass <kbd>P</kbd>
          </button>
          <button type="button" id="fail" class="failed" aria-keyshortcuts="f">
            Fail <kbd>F</kbd>
          </button>
          <input id="note" aria-label="Note" placeholder="Note (N, then Enter)" maxlength={MAX_NOTE_LENGTH} />
          <button type="button" id="undo" aria-keyshortcuts="u">
            Undo <kbd>U</kbd>
          </button>
        </div>
        <div class="controls">
          <textarea
            id="correction"
            rows={1}
            aria-label="Corrected answer"
            placeholder="Corrected answer (C, then Esc)"
          />
          <button type="button" id="copy-output">
            Edit the output
          </button>
        </div>
        <p id="review-said" class="note" role="status" />
      </div>
      <noscript>
        <p class="note">Reviewing needs JavaScript.</p>
      </noscript>
      <div id="review-row" />
      <details class="group" id="own-labels">
        <summary>Your labels</summary>
        <div id="own-list" class="stacked" />
      </details>
    </>
  );
}

const asTyped = (answer: Json): string => (typeof answer === 'string' ? answer : JSON.stringify(answer, null, 2));

export function toNextRow(target: Target, reviewer: Reviewer, queue: Queue, found?: LabelledRow): NextRow {
  if (found === undefined) {
    const text = queue.scored === 0 ? 'Nothing has a score yet.' : 'Nothing is left to annotate.';
    return { queue, html: toHtml(<p class="card empty">{text}</p>) };
  }
  const { run, row, annotations } = found;
  const own = ownOf(annotations, reviewer);
  const expectedOutput = own?.expectedOutput === undefined ? undefined : asTyped(own.expectedOutput);
  const remark = own
    ? `You gave this row a ${own.value}. A new verdict replaces it.`
    : annotations.length > 0 && 'Someone else has labelled this row. Yours is a second opinion.';
  return {
    queue,
    html: toHtml(<BlindRow run={run} row={row} target={target} remark={remark} />),
    shown: {
      row: { run: run.id, index: row.index, contentHash: contentHashOf(row) },
      output: asTyped(row.output),
      label: own && { value: own.value, note: own.note, expectedOutput },
    },
  };
}

/** A row with the rubric, and with nothing that tells how any scorer or other person saw it. */
function BlindRow({ run, row, target, remark }: FoundRow & { target: Target; remark: Child }) {
  const { name, threshold } = target.scorer;
  const ofScorer = (texts: Record<string, string> = {}) => new Map(Object.entries(texts)).get(name);
  const rubric = ofScorer(run.spec.rubrics);
  // A monitor's traces are all held to the threshold of its latest window.
  const passMark =
    ofScorer(target.record.spec.passMarks) ??
    (threshold < 1 && `Scores run from 0 to 1, and a pass takes at least ${threshold}.`);
  // The detail gives each trial its status.
  const blind: RowResult = { ...row, scores: [], trial: undefined };
  return (
    <article class="card">
      <div class="detail rubric">
        {remark && <p class="open toned">{remark}</p>}
        {rubric === undefined ? (
          <p class="muted">This run recorded no rubric for {name}. Pass the output if that scorer should.</p>
        ) : (
          <Field name="Rubric" text={renderTemplate(rubric, row.variables ?? {})} />
        )}
        {passMark && <b>{passMark}</b>}
      </div>
      <RowDetail
        row={{ id: row.id, trials: [blind] }}
        config={run.spec.config}
        budget={Infinity}
        links={evidenceLinks(run)}
      />
    </article>
  );
}

/** A reviewer's labels, against the random order, and so mostly the latest first. */
export async function ownLabels(target: Target, reviewer: Reviewer) {
  const { annotated } = await surveyRows(target.rows, target.scorer.name);
  const labels = annotated.toReversed().flatMap(({ index, annotations }) => {
    const own = ownOf(annotations, reviewer);
    return own === undefined ? [] : { index, ...own };
  });
  if (labels.length === 0) return <p class="card empty">You have labelled none of these rows.</p>;
  const inputs = new Map<number, string>();
  for await (const row of target.rows.rowsAt(labels.map(({ index }) => index)))
    inputs.set(row.index, glimpse(gistOf(row.input)));
  return (
    <Table label="Your labels" columns={['Id', 'Label', 'Input', 'Note', 'Corrected answer', '']}>
      {labels.map(({ index, id, value, note, expectedOutput }) => (
        <tr>
          <td>
            <code>{glimpse(id)}</code>
          </td>
          <td>
            <Badge tone={value === 'pass' ? 'passed' : 'failed'}>{value}</Badge>
          </td>
          {[inputs.get(index), note, expectedOutput].map((text) => (
            <td class="wrap">{glimpse(asText(text))}</td>
          ))}
          <td class="number">
            <button type="button" data-row={JSON.stringify(target.addressOf(index))}>
              Change
            </button>
          </td>
        </tr>
      ))}
    </Table>
  );
}
