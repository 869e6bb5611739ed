import { hash } from 'node:crypto';
import { raw } from 'hono/html';
import type { Child } from 'hono/jsx';
import type { Verdict } from '../../runs/verdict';
import { ROW_BROWSER } from './row-browser';
import { STYLES } from './styles';

/** Nothing loads from anywhere, and no script runs but ours. */
export const CONTENT_POLICY =
  `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash('sha256', ROW_BROWSER, 'base64')}'; ` +
  `img-src data:; base-uri 'none'; form-action 'self'`;

/** No component here waits for anything, so each renders at once. */
export const toHtml = (element: unknown): string => String(element);

export interface PageProps {
  title: string;
  /** Goes above the page's own content. */
  banner?: Child;
  children?: Child;
}

/** A document up to the end of its content. HTML lets the closing tags go, so scripts may follow. */
export function pageHtml({ title, banner, children }: PageProps): string {
  const head = (
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta http-equiv="Content-Security-Policy" content={CONTENT_POLICY} />
      <link rel="icon" href="data:," />
      <title>{title}</title>
      <style>{raw(STYLES)}</style>
    </head>
  );
  const body = (
    <>
      {banner}
      <main>{children}</main>
    </>
  );
  return `<!doctype html>\n<html lang="en">${toHtml(head)}<body>${toHtml(body)}\n`;
}

export const Badge = ({ tone, children }: { tone: string; children: Child }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

/** Named values on one line. Those with no value are left out. */
export const Facts = ({ facts }: { facts: [name: string, value: Child][] }) => (
  <dl class="facts">
    {facts
      .filter(([, value]) => value !== undefined && value !== null && value !== '')
      .map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
);

export const Stat = ({ name, tone, children }: { name: string; tone?: string; children: Child }) => (
  <div class={tone}>
    <dt>{name}</dt>
    <dd class={tone === undefined || tone === 'apart' ? undefined : `toned`}>{children}</dd>
  </div>
);

const SIGNS = { good: '✓', bad: '✕', open: '…' };

export const VerdictCard = ({ verdict, children }: { verdict: Verdict; children: Child }) => (
  <section class="card padded verdict" aria-label="Verdict">
    <p class={`title ${verdict.tone}`}>
      <span aria-hidden="true">{SIGNS[verdict.tone]} </span>
      {verdict.title}
    </p>
    <ul>
      {verdict.reasons.map((reason) => (
        <li>{reason}</li>
      ))}
    </ul>
    {children}
  </section>
);

/** A column whose name starts with `#` holds numbers. */
export const Table = ({ label, columns, children }: { label: string; columns: string[]; children: Child }) => (
  <div class="card scroll" role="region" aria-label={label} tabindex={0}>
    <table>
      <thead>
        <tr>
          {columns.map((name) => (
            <th scope="col" class={name.startsWith('#') ? 'number' : undefined}>
              {name.replace(/^#/, '')}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

/** A block of users' text under its name, or nothing if there is none. */
export const Field = ({ name, text }: { name: string; text: string | undefined }) =>
  text === undefined ? null : (
    <div>
      <h4>{name}</h4>
      {/* The parser drops one line break after <pre>. */}
      <pre>{/^[\r\n]/.test(text) ? `\n${text}` : text}</pre>
    </div>
  );
