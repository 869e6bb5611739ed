/** A row as an item of the JSON list in the element `row-data`. */
export const embeddedRow = (row: { id: string; tags: string[]; html: string }): string =>
  // `</script` or `<!--` would end or upset that element. The HTML has escaped them already.
  JSON.stringify(row).replace(/<(?=\/script|!--)/gi, '\\u003c');

/**
 * The report's source of rows, for `rowScripts`: they are all in the file. The view goes in the address's fragment,
 * since a host of CI artifacts may have its own use for the query.
 */
export const EMBEDDED_ROWS = `
const rows = JSON.parse(document.getElementById('row-data').textContent);
const ENTITIES = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" };
const fileAddresses = new Map();

// Users' text is what stands in an element with a part, so a search never matches a label.
function textsOf(row) {
  return (row.texts ??= Array.from(row.html.matchAll(/ data-part="(\\w+)">([^<]*)/g), ([, part, text]) => [
    part,
    text.replace(/&[#\\w]+;/g, (entity) => ENTITIES[entity]),
  ]));
}

function addressOfFile(id) {
  if (!fileAddresses.has(id)) {
    const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (byte) => byte.charCodeAt(0));
    fileAddresses.set(id, URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' })));
  }
  return fileAddresses.get(id);
}

// A link to evidence names the element that holds its bytes, until it is first used.
for (const type of ['click', 'auxclick', 'contextmenu']) {
  addEventListener(type, ({ target }) => {
    const link = target.closest('a[download][href^="#"]');
    if (link) link.href = addressOfFile(link.hash.slice(1));
  });
}

const source = {
  addressPart: 'hash',
  isDrawn: false,
  find(query) {
    const isFound = (row) => query.patterns.length === 0 || query.fitsText(row.id, textsOf(row));
    const matches = rows.filter((row) => query.fitsTags(row.tags) && isFound(row));
    const shown = matches.slice(query.start, query.start + query.pageSize);
    return { html: shown.map((row) => row.html).join(''), count: matches.length, isWhole: true };
  },
};
`;
