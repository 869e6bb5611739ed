import type { Child } from 'hono/jsx';
import { type ClientSource, settleIfAbandoned } from '../../client/abandoned-runs';
import { type EvalsError, evalsError } from '../../errors/errors';
import { type PageAssets, pageHtml } from '../../report/html/page';
import type { RunReader } from '../../runs/reader';
import type { RunRecord } from '../../runs/run';
import type { Store } from '../../store/store';
import { openStoredRun, summarizeQuickly } from '../../store/stored-run';
import { links } from './links';
import type { ListedRun } from './run-table';

const LIVE_STYLES = `
#stale:not(:empty) {
  position: sticky; top: 0; z-index: 2; padding: 8px 14px; text-align: center; font-weight: 600; color: var(--warn);
  background: color-mix(in srgb, var(--warn) 14%, var(--card));
}
`;

export interface DashboardOptions {
  /** The Temporal UI's address. Without it there are no links to workflows. */
  uiUrl?: string;
  /** Lets it see that a running run's workflow is gone. */
  findClient?: ClientSource;
  /** Hears why a page failed. The browser is not told. */
  onError?: (error: unknown) => void;
}

export interface SitePage extends PageAssets {
  title: string;
  /** The evaluation or monitor that the page belongs to. */
  within?: Owner;
  /** Whether the page keeps itself up to date. */
  live?: boolean;
  /** A live page sends this as `If-None-Match`, so that its route can tell that nothing has changed. */
  version?: string;
}

interface Owner {
  key: string;
  kind: RunRecord['spec']['kind'];
}

export const ownerOf = ({ key, spec }: RunRecord): Owner => ({ key, kind: spec.kind });

export const homeOf = ({ key, kind }: Owner): string => (kind === 'monitor' ? links.monitor(key) : links.runs(key));

export const notFound = (message: string): EvalsError => evalsError('RunNotFound', message);

/** What the dashboard's groups of routes share: the store, and the frame around each page. */
export class Site {
  readonly uiUrl?: string;
  readonly findClient: ClientSource;

  constructor(
    readonly store: Store,
    { uiUrl, findClient = () => Promise.resolve(undefined) }: DashboardOptions,
  ) {
    this.uiUrl = uiUrl;
    this.findClient = findClient;
  }

  page({ title, within, live = false, version, styles = [], scripts = [] }: SitePage, children: Child): string {
    const banner = (
      <>
        <Banner namespace={this.store.namespace} within={within} />
        {live && <p id="stale" role="status" data-version={version} />}
      </>
    );
    const assets: PageAssets = live
      ? { styles: [LIVE_STYLES, ...styles], scripts: ['live', ...scripts] }
      : { styles, scripts };
    return pageHtml({ title, banner, children, ...assets, isServed: true });
  }

  /** A page of the Temporal UI, if its address is known. */
  temporalUrl(kind: 'workflows' | 'schedules', id: string): string | undefined {
    if (!this.uiUrl) return undefined;
    const path = ['namespaces', this.store.namespace, kind, id].map(encodeURIComponent).join('/');
    return `${this.uiUrl.replace(/\/+$/, '')}/${path}`;
  }

  workflowUrl({ spec }: RunRecord): string | undefined {
    return this.temporalUrl('workflows', spec.workflowId);
  }

  /** Opens a run, without counting again the rows of one that has ended. */
  async open(record: RunRecord): Promise<RunReader> {
    return openStoredRun(this.store, record, await summarizeQuickly(this.store, record));
  }

  /** The run as it really stands: one whose workflow is gone is no longer running. */
  settle(record: RunRecord): Promise<RunRecord> {
    return settleIfAbandoned(this.store, record, this.findClient);
  }

  private async listed(stored: RunRecord): Promise<ListedRun> {
    const record = await this.settle(stored);
    return { record, summary: await summarizeQuickly(this.store, record), workflowUrl: this.workflowUrl(record) };
  }

  /** Newest first, with nothing counted. */
  async records(key: string, most = Infinity): Promise<RunRecord[]> {
    const records: RunRecord[] = [];
    for await (const record of this.store.runs.list({ key })) if (records.push(record) === most) break;
    return records;
  }

  /** Newest first. */
  async listRuns(key: string, limit: number, skip = 0): Promise<ListedRun[]> {
    const runs: ListedRun[] = [];
    for await (const record of this.store.runs.list({ key })) {
      if (skip-- > 0) continue;
      if (runs.push(await this.listed(record)) === limit) break;
    }
    if (runs.length === 0) throw notFound(`There are no such runs of "${key}" in namespace "${this.store.namespace}".`);
    return runs;
  }
}

const Banner = ({ namespace, within }: { namespace: string; within?: Owner }) => (
  <nav class="top">
    <div>
      <a class="brand" href="/">
        temporal-evals
      </a>
      {within && (
        <>
          <span class="muted">/</span>
          <a href={homeOf(within)}>{within.key}</a>
        </>
      )}
      <span class="aside muted">Namespace {namespace}</span>
    </div>
  </nav>
);
