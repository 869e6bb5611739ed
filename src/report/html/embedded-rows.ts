export interface EmbeddedRow {
  id: string;
  tags: string[];
  html: string;
}

/** A row as an item of the JSON list in the element `row-data`. */
export const embeddedRow = (row: EmbeddedRow): string =>
  // `</script` or `<!--` would end or upset that element. The HTML has escaped them already.
  JSON.stringify(row).replace(/<(?=\/script|!--)/gi, '\\u003c');
