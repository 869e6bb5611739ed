import { openRun } from '../../client/open-run';
import { Session } from '../../client/session';
import { warn } from '../../errors/warn';
import { type ExportOptions, Exports } from '../../exports/exports';
import { print, printJson } from '../terminal';
import { locationText } from '../text/summary';

export function report(reference: string, dir: string, options: ExportOptions & { json?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    const run = await openRun(session, reference);
    if (run.summary.status === 'running') warn('the run is still running, so its rows may be ahead of its summary.');
    const { location } = await Exports.writeAll(session, { ...options, report: dir }, run);
    if (location !== undefined) await (options.json ? printJson(location) : print(locationText(location)));
  });
}
