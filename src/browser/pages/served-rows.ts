// The rows of a run on the dashboard, where the server finds each page of them.
import { ask } from '../dom';
import { browseRows } from '../row-browser';

/** Keys that are typed faster than this make one request. */
const TYPING_PAUSE_MS = 120;

browseRows({
  isDrawn: true,
  async find({ params }, signal) {
    if (document.activeElement?.matches('[type=search]'))
      await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
    return ask(`/run/rows?${params}`, { signal });
  },
  placeOf: ({ params }, index) => ask(`/run/place?${new URLSearchParams([...params, ['index', index]])}`),
});
