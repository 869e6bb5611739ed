import { findFlips } from '../../analysis/flipped-rows';
import type { RunReader } from '../../runs/reader';
import type { NamedHead } from '../../runs/row-head';
import { listIds, plural } from '../../text/text';
import { oneLine, paint } from '../terminal';
import { faultText } from '../text/row';

const MAX_IDS = 30;
const MAX_FAULTS = 10;

const quote = (id: string): string => oneLine(id, 60);

function flipLines(rows: NamedHead[], way: 'passing' | 'failing'): string[] {
  if (rows.length === 0) return [];
  const title = paint(way === 'passing' ? 'green' : 'red', `${plural(rows.length, 'row')} flipped to ${way}:`);
  const ids = rows.map(({ id }) => id);
  return [`${title} ${listIds(ids, MAX_IDS, quote)}`];
}

/** What an edit did to the rows, for people. */
export async function flipsText(earlier: RunReader, later: RunReader): Promise<string> {
  const { worse, better, added, removed } = await findFlips(earlier, later);
  const lines = ['Since the last run'];
  if (added > 0) lines.push(`${plural(added, 'row')} added`);
  if (removed > 0) lines.push(`${plural(removed, 'row')} removed`);
  if (worse.length + better.length === 0) lines.push('No row flipped');
  lines.push(...flipLines(better, 'passing'), ...flipLines(worse, 'failing'));
  for await (const row of later.rowsAt(worse.slice(0, MAX_FAULTS).map(({ index }) => index)))
    lines.push(`  ${quote(row.id)}  ${faultText(row, later.config)}`);
  return lines.join('\n  ');
}
