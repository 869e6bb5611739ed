import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { raw } from 'hono/html';
import type { Child } from 'hono/jsx';
import type { Verdict } from '../../runs/verdict';
import type { RowPart } from './row-query';
import { STYLES } from './styles';

/** No component here waits for anything, so each renders at once. */
export const toHtml = (element: unknown): string => String(element);

/** A file of `browser/pages/`. */
export type PageScript = 'embedded-rows' | 'served-rows' | 'comparison' | 'live' | 'review';

const bundles: Partial<Record<PageScript, string>> = {};

/** A page holds the text of its scripts, so that a report is one file. */
const codeOf = (name: PageScript): string =>
  (bundles[name] ??= readFileSync(resolve(__dirname, `../../../dist/browser/${name}.js`), 'utf8'));

/** What a page needs besides the common style sheet. Both are our own text, never a user's. */
export interface PageAssets {
  styles?: string[];
  /** They run in this order, after the content. */
  scripts?: PageScript[];
}

export interface PageProps extends PageAssets {
  title: string;
  /** Goes above the page's own content. */
  banner?: Child;
  children?: Child;
  /** Whether it comes from a server, which its scripts may then ask for more. */
  isServed?: boolean;
}

/** Nothing loads from anywhere else, and no script runs but the page's own. */
function contentPolicy({ scripts = [], isServed = false }: PageProps): string {
  const hashes = scripts.map((script) => `'sha256-${hash('sha256', codeOf(script), 'base64')}'`);
  return [
    "default-src 'none'",
    "style-src 'unsafe-inline'",
    `script-src ${hashes.join(' ') || "'none'"}`,
    `connect-src ${isServed ? "'self'" : "'none'"}`,
    `img-src data:${isServed ? " 'self'" : ''}`,
    "base-uri 'none'",
    "form-action 'self'",
  ].join('; ');
}

/** A document in two parts, so that data for its scripts can be streamed between them. */
export function pageParts(page: PageProps): [content: string, ending: string] {
  const { title, banner, children, styles = [], scripts = [], isServed = false } = page;
  const head = (
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta http-equiv="Content-Security-Policy" content={contentPolicy(page)} />
      <link rel="icon" href="data:," />
      <title>{title}</title>
      <style>{raw([STYLES, ...styles].join(''))}</style>
    </head>
  );
  const body = (
    <>
      {banner}
      <main>{children}</main>
    </>
  );
  return [
    `<!doctype html>\n<html lang="en">${toHtml(head)}<body${isServed ? ' data-served' : ''}>${toHtml(body)}\n`,
    `${scripts.map((script) => `<script>${codeOf(script)}</script>\n`).join('')}</body></html>\n`,
  ];
}

export const pageHtml = (page: PageProps): string => pageParts(page).join('');

export const Badge = ({ tone, children }: { tone: string; children: Child }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export type Fact = [name: string, value: Child];

/** Named values on one line. Those with no value are left out. */
export const Facts = ({ facts }: { facts: Fact[] }) => (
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

interface StatProps {
  name: string;
  tone?: string;
  /** Starts a group at the far side of the line. */
  isApart?: boolean;
  children: Child;
}

export const Stat = ({ name, tone, isApart = false, children }: StatProps) => (
  <div class={isApart ? 'apart' : undefined}>
    <dt>{name}</dt>
    <dd class={tone && `${tone} toned`}>{children}</dd>
  </div>
);

const SIGNS = { good: '✓', bad: '✕', open: '…' };

export const VerdictCard = ({ verdict, children }: { verdict: Verdict; children?: Child }) => (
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

/** A column of a {@link Table}: its name, or one of {@link numberColumns}. */
export type Column = string | { numbers: string };

/** Columns that are set to the right. */
export const numberColumns = (...names: string[]): Column[] => names.map((name) => ({ numbers: name }));

export const Table = ({ label, columns, children }: { label: string; columns: Column[]; children: Child }) => (
  <div class="card scroll" role="region" aria-label={label} tabindex={0}>
    <table>
      <thead>
        <tr>
          {columns.map((column) =>
            typeof column === 'string' ? (
              <th scope="col">{column}</th>
            ) : (
              <th scope="col" class="number">
                {column.numbers}
              </th>
            ),
          )}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  </div>
);

interface FieldProps {
  name: string;
  text: string | undefined;
  /** Lets a search find it. */
  part?: RowPart;
  /** The same text with marks in it. */
  children?: Child;
}

/** A block of users' text, or nothing if there is none. */
export const Text = ({ text, part, children }: Omit<FieldProps, 'name'>) =>
  text === undefined ? null : (
    <pre data-part={part}>
      {/* The parser drops one line break after <pre>. */}
      {/^[\r\n]/.test(text) && '\n'}
      {children ?? text}
    </pre>
  );

/** Such a block under its name. */
export const Field = ({ name, ...block }: FieldProps) =>
  block.text === undefined ? null : (
    <div>
      <h4>{name}</h4>
      <Text {...block} />
    </div>
  );
