// The rows of a report or a leaderboard, which are all in the page.
import type { EmbeddedRow } from '../../report/html/embedded-rows';
import type { PartText, RowPart, RowQuery } from '../../report/html/row-query';
import { byId, closest } from '../dom';
import { browseRows } from '../row-browser';

const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" };

type Row = EmbeddedRow & { texts?: PartText[] };

const rows = JSON.parse(byId('row-data', HTMLScriptElement).text) as Row[];
const fileAddresses = new Map<string, string>();

/** Users' text is what stands in an element with a part, so a search never matches a label. */
function textsOf(row: Row): PartText[] {
  return (row.texts ??= Array.from(row.html.matchAll(/ data-part="(\w+)">([^<]*)/g), ([, part, text = '']) => [
    part as RowPart,
    text.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity),
  ]));
}

const matchesOf = (query: RowQuery): Row[] =>
  rows.filter(
    (row) => query.fitsTags(row.tags) && (query.patterns.length === 0 || query.fitsText(row.id, textsOf(row))),
  );

function addressOfFile(id: string): string {
  const bytes = () => Uint8Array.from(atob(byId(id, HTMLScriptElement).text), (byte) => byte.charCodeAt(0));
  const address =
    fileAddresses.get(id) ?? URL.createObjectURL(new Blob([bytes()], { type: 'application/octet-stream' }));
  fileAddresses.set(id, address);
  return address;
}

// A link to evidence names the element that holds its bytes, until it is first used.
for (const type of ['click', 'auxclick', 'contextmenu']) {
  addEventListener(type, (event) => {
    const link = closest(event, 'a[download][href^="#"]');
    if (link instanceof HTMLAnchorElement) link.href = addressOfFile(link.hash.slice(1));
  });
}

browseRows({
  isDrawn: false,
  find(query) {
    const matches = matchesOf(query);
    const shown = matches.slice(query.start, query.start + query.pageSize);
    return { html: shown.map((row) => row.html).join(''), count: matches.length, isWhole: true };
  },
  placeOf: (query, index) => matchesOf(query).findIndex(({ html }) => html.includes(` id="row-${index}"`)),
});
