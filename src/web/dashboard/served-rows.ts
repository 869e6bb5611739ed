/** Keys that are typed faster than this make one request. */
const TYPING_PAUSE_MS = 120;

/** The dashboard's source of rows, for `rowScripts`: the server finds each page of them. */
export const SERVED_ROWS = `
const source = {
  addressPart: 'search',
  isDrawn: true,
  async find(query, signal) {
    if (document.activeElement.name === 'q') await new Promise((resolve) => setTimeout(resolve, ${TYPING_PAUSE_MS}));
    const response = await fetch(location.origin + '/run/rows?' + query.params, { signal });
    if (!response.ok) throw new Error('the server answers with status ' + response.status);
    return response.json();
  },
};
`;
