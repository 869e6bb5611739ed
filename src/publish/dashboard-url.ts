import { warn } from '../errors/warn';
import { type Alert, isRunAlert } from './alert';

/** The page of the alert's monitor or evaluation, if `EVALS_DASHBOARD_URL` tells where people reach the dashboard. */
export function dashboardUrl(key: string, alert: Alert): string | undefined {
  const address = process.env.EVALS_DASHBOARD_URL;
  if (!address) return undefined;
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    warn('EVALS_DASHBOARD_URL must be an http or https URL, so this alert has no link.');
    return undefined;
  }
  // A token in the address stays out of the link.
  const { origin, pathname } = new URL(address);
  return `${origin}${pathname.replace(/\/+$/, '')}/${isRunAlert(alert) ? 'evaluations' : 'monitors'}/${key}`;
}
