import { type Annotatable, canBeAnnotated, findScorer } from '../../../analysis/annotated-rows';
import type { RunConfig, ScorerConfig } from '../../../runs/config';
import type { NamedHead } from '../../../runs/row-head';
import type { RunRecord } from '../../../runs/run';
import { unitTitleOf } from '../../../runs/window-gates';
import { findRun } from '../../../store/find-run';
import { formatTime } from '../../../report/wording';
import { links } from '../links';
import { timeOf } from '../monitor/view';
import { notFound, type Site } from '../site';
import type { RowAddress } from './protocol';

/** The rows that an address asks for: `run=ID`, or `monitor=KEY` with any `from` and `to`. */
export interface Target {
  /** The run, or the monitor's latest window. */
  record: RunRecord;
  scorer: ScorerConfig;
  rows: Annotatable;
  addressOf: (index: number) => RowAddress;
  /** Names the rows again, without the scorer. */
  query: Record<string, string>;
  origin: { text: string; href: string };
}

export async function findTarget(site: Site, { scorer, ...query }: Record<string, string>): Promise<Target> {
  if (query.monitor !== undefined) return monitorTarget(site, query.monitor, query, scorer);
  const record = await findRun(site.store, query.run ?? '');
  const rows = await site.open(record);
  return {
    record,
    scorer: findScorer(rows, scorer ?? defaultScorer(rows.config)),
    rows,
    addressOf: (index) => ({ run: record.id, index }),
    query: { run: record.id },
    origin: { text: `Run ${record.id}`, href: links.run(record.id) },
  };
}

const defaultScorer = ({ scorers }: RunConfig): string =>
  (scorers.find(({ kind }) => kind === 'judge') ?? scorers.find(canBeAnnotated))?.name ?? '';

async function monitorTarget(site: Site, key: string, query: Record<string, string>, name?: string): Promise<Target> {
  const range = { from: timeOf('from', query.from), to: timeOf('to', query.to) };
  const windows = [];
  for await (const window of site.store.runs.windows(key, range)) windows.push(window);
  const [record] = windows;
  if (record === undefined) throw notFound(`No window of "${key}" ends in this range.`);
  const { config, window } = record.spec;
  const scorer = findScorer({ name: key, config }, name ?? defaultScorer(config));

  // Later windows would put new traces ahead of the annotated ones, so links from here keep to these.
  const pinned = { ...(query.from && { from: query.from }), to: window.to };
  const since = formatTime(windows.at(-1)?.spec.window.from ?? window.from);
  return {
    record,
    scorer,
    ...joinWindows(site, windows, { ...config, scorers: [scorer] }, scorer),
    query: { monitor: key, ...pinned },
    origin: {
      text: `${unitTitleOf(record.spec)}s from ${since} to ${formatTime(window.to)} UTC`,
      href: links.monitor(key),
    },
  };
}

/**
 * The traces that this version of the scorer has met, numbered through the windows. A trace that is in several comes
 * once, as the latest has it.
 */
function joinWindows(site: Site, windows: RunRecord[], config: RunConfig, { name, version, threshold }: ScorerConfig) {
  let total = 0;
  const parts = windows.flatMap((record) => {
    const position = record.spec.config.scorers.findIndex((other) => other.name === name && other.version === version);
    if (position === -1) return [];
    total += record.total;
    return { record, position, from: total - record.total, to: total };
  });

  async function* heads(): AsyncIterable<NamedHead> {
    const seen = new Set<string>();
    for (const { record, position, from } of parts) {
      for await (const head of (await site.open(record)).heads()) {
        const { score, status = 'pending' } = head.scores[position] ?? {};
        if (status === 'pending' || seen.has(head.id)) continue;
        seen.add(head.id);
        const today = score === undefined ? status : score >= threshold ? 'passed' : 'failed';
        yield { ...head, index: from + head.index, scores: [{ score, status: today }] };
      }
    }
  }

  async function* rowsAt(indexes: Iterable<number>) {
    const wanted = [...indexes];
    for (const { record, from, to } of parts) {
      const own = wanted.filter((index) => index >= from && index < to).map((index) => index - from);
      if (own.length === 0) continue;
      for await (const row of (await site.open(record)).rowsAt(own)) yield { ...row, index: from + row.index };
    }
  }

  function addressOf(index: number): RowAddress {
    const part = parts.find(({ to }) => index < to);
    if (part === undefined) throw notFound('There is no such trace.');
    return { run: part.record.id, index: index - part.from };
  }

  const annotations = () => site.store.annotations.list(config.key);
  return { rows: { name: config.key, config, heads, rowsAt, annotations }, addressOf };
}
