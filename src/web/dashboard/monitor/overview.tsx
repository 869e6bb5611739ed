import { Badge } from '../../../report/html/page';
import type { AnySchedule } from '../../../runtime/schedules';
import { links } from '../links';
import type { Site } from '../site';
import { HealthCard } from './health-card';
import { type MonitorStatus, readStatus } from './status';
import { WindowTable } from './window-table';

const OVERVIEW_WINDOWS = 3;

/** The monitors with these keys, and those that have a schedule but no run yet. */
export async function readMonitors(site: Site, keys: string[], schedules: AnySchedule[]): Promise<MonitorStatus[]> {
  const allKeys = new Set([...keys, ...schedules.filter(({ kind }) => kind === 'monitor').map(({ key }) => key)]);
  // In a fixed order, since the one that ran last changes while the page is open.
  return Promise.all([...allKeys].sort().map((key) => readStatus(site, key)));
}

/** A monitor's part of the home page. */
export const MonitorOverview = ({ site, status }: { site: Site; status: MonitorStatus }) => (
  <section id={`key-${status.key}`} class="monitor-overview">
    <h2>
      <a href={links.monitor(status.key)}>{status.key}</a> <Badge tone="neutral">monitor</Badge>
    </h2>
    <HealthCard site={site} status={status} />
    {status.windows.length > 0 && <WindowTable site={site} windows={status.windows.slice(0, OVERVIEW_WINDOWS)} />}
  </section>
);
