import type { Child } from 'hono/jsx';
import { canBeAnnotated, MIN_SAMPLE, type Survey } from '../../../analysis/annotated-rows';
import { formatCount } from '../../../common/text';
import { renderTemplate } from '../../../datasets/template';
import { Field } from '../../../report/html/page';
import { RowDetail } from '../../../report/html/row-detail';
import { contentHashOf, MAX_AUTHOR_LENGTH, MAX_NOTE_LENGTH } from '../../../runs/annotation';
import type { RowResult } from '../../../runs/row-result';
import { links } from '../links';
import { evidenceLinks, type FoundRow } from '../whole-row';
import type { Target } from './target';

export const REVIEW_STYLES = `
#review-bar { position: sticky; top: 0; z-index: 1; background: var(--page); padding: 2px 0; }
#review-bar button { font-weight: 600; color: var(--tone, inherit); }
#review-bar [name='note'] { flex: 1 1 220px; }
#review-bar [name='author'] { width: 150px; }
kbd { font: 11px var(--mono); color: var(--muted); border: 1px solid var(--line); border-radius: 4px; padding: 0 5px; }
#review-said { min-height: 1.5em; margin: 0 0 8px; }
#review-row[aria-busy] { opacity: 0.55; transition: opacity 0.15s 0.3s; }
#review-row .rubric { border-bottom: 1px solid var(--line); padding: 18px; }
#review-row .detail pre { font-size: 13.5px; }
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

export function ReviewPage({ target, survey, first }: { target: Target; survey: Survey; first?: FoundRow }) {
  const { record, scorer, query } = target;
  const { annotated, scored, upcoming } = survey;
  const state = { scorer: scorer.name, annotated: annotated.length, queue: upcoming.slice(1).map(target.addressOf) };
  return (
    <>
      <TargetHeading title={`Review for ${scorer.name}`} target={target} link={links.review}>
        <a href={links.calibration({ ...query, scorer: scorer.name })}>Compare with the judge</a>
      </TargetHeading>
      <p class="note">
        <b id="review-count">{formatCount(annotated.length)}</b> of {formatCount(scored)} annotated. The{' '}
        {record.spec.kind === 'monitor' ? 'traces' : 'rows'} come in a random order, without the judge’s verdict. A
        corrected pass rate takes at least {MIN_SAMPLE}.
      </p>
      <div id="review-bar" data-state={JSON.stringify(state)}>
        <div class="controls">
          <button type="button" name="pass" class="passed" aria-keyshortcuts="p">
            Pass <kbd>P</kbd>
          </button>
          <button type="button" name="fail" class="failed" aria-keyshortcuts="f">
            Fail <kbd>F</kbd>
          </button>
          <input name="note" aria-label="Note" placeholder="Note: N to write, then Enter" maxlength={MAX_NOTE_LENGTH} />
          <input name="author" aria-label="Your name" placeholder="Your name, if any" maxlength={MAX_AUTHOR_LENGTH} />
          <button type="button" name="undo" aria-keyshortcuts="u">
            Undo <kbd>U</kbd>
          </button>
        </div>
        <p id="review-said" class="note" role="status" />
      </div>
      <noscript>
        <p class="note">Reviewing needs JavaScript.</p>
      </noscript>
      <div id="review-row">
        {first === undefined ? (
          <p class="card empty">{scored === 0 ? 'Nothing has a score yet.' : 'Nothing is left to annotate.'}</p>
        ) : (
          <BlindRow {...first} scorer={scorer.name} />
        )}
      </div>
    </>
  );
}

/** A row with the rubric, and with nothing that tells how any scorer saw it. */
export function BlindRow({ run, row, scorer }: FoundRow & { scorer: string }) {
  const { config, rubrics = {} } = run.spec;
  const rubric = new Map(Object.entries(rubrics)).get(scorer);
  // The detail gives each trial its status.
  const blind: RowResult = { ...row, scores: [], trial: undefined };
  const subject = { run: run.id, index: row.index, contentHash: contentHashOf(row) };
  return (
    <article class="card" data-subject={JSON.stringify(subject)}>
      <div class="detail rubric">
        {rubric === undefined ? (
          <p class="muted">This run recorded no rubric for {scorer}. Pass the output if that scorer should.</p>
        ) : (
          <Field name="Rubric" text={renderTemplate(rubric, row.variables ?? {})} />
        )}
      </div>
      <RowDetail row={{ id: row.id, trials: [blind] }} config={config} budget={Infinity} links={evidenceLinks(run)} />
    </article>
  );
}
