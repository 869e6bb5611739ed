import { ApplicationFailure } from '@temporalio/activity';
import type { ApplicationFailureOptions } from '@temporalio/common';
import type { Fault } from './allow-list';

/** A failure that its message explains. A stack trace would only bury that message in the Temporal UI. */
export const plainFailure = (options: ApplicationFailureOptions): ApplicationFailure =>
  Object.assign(ApplicationFailure.create(options), { stack: '' });

/** As in `HTTP 503 from api.example.com`. It holds none of a row's data. */
export const describeFault = ({ cause, host }: Pick<Fault, 'cause' | 'host'>): string =>
  host === undefined ? cause : `${cause} from ${host}`;
