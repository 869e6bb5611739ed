import { Exporter, type ExportOptions } from '../exporter';
import { openRun } from '../open-run';
import { Session } from '../session';
import { locationText } from '../summary-text';
import { note, print, printJson } from '../terminal';

export function report(reference: string, dir: string, options: ExportOptions & { json?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    const run = await openRun(session, reference);
    if (run.summary.status === 'running')
      note('warning: the run is still running, so its rows may be ahead of its summary.');
    const { location } = await Exporter.exportOne(session, { ...options, report: dir }, run);
    if (location !== undefined) await (options.json ? printJson(location) : print(locationText(location)));
  });
}
