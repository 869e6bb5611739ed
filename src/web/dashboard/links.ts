/** Ids go in the query, where a slash or a dot in one means nothing. */
const link = (path: string, query: Record<string, string | number>): string =>
  `${path}?${String(new URLSearchParams(Object.entries(query).map(([name, value]): [string, string] => [name, String(value)])))}`;

export const links = {
  runs: (key: string, page = 1) => (page === 1 ? `/evaluations/${key}` : link(`/evaluations/${key}`, { page })),
  monitor: (key: string) => `/monitors/${key}`,
  monitorDataset: (key: string) => `/monitors/${key}/dataset`,
  runDataset: '/run/dataset',
  run: (id: string) => link('/run', { id }),
  rows: (id: string, view: Record<string, string>) => link('/run', { id, ...view }),
  row: (run: string, index: number) => link('/row', { run, index }),
  evidence: (run: string, index: number, path: string) => link('/evidence', { run, index, path }),
  image: (run: string, index: number, position: number) => link('/image', { run, index, position }),
  review: (target: Record<string, string>) => link('/review', target),
  calibration: (target: Record<string, string>) => link('/calibration', target),
  comparedRow: (base: string, baseIndex: number, candidate: string, candidateIndex: number) =>
    link('/compare/row', { base, baseIndex, candidate, candidateIndex }),
  comparison: (view: Record<string, string | number>, anchor?: string) =>
    link('/compare', view) + (anchor ? `#${anchor}` : ''),
};

export const wholeNumber = (text = ''): number | undefined => (/^\d{1,9}$/.test(text) ? Number(text) : undefined);
