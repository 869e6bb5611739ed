import { warn } from '../../common/warn';
import { type ExportOptions, Exports } from '../../runtime/exports';
import { openRun } from '../../runtime/open-run';
import { Session } from '../../runtime/session';
import { locationText } from '../text/summary';
import { print, printJson } from '../terminal';

export function report(reference: string, dir: string, options: ExportOptions & { json?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    const run = await openRun(session, reference);
    if (run.summary.status === 'running') warn('the run is still running, so its rows may be ahead of its summary.');
    const { location } = await Exports.writeAll(session, { ...options, report: dir }, run);
    if (location !== undefined) await (options.json ? printJson(location) : print(locationText(location)));
  });
}
