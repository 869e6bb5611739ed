import { ApplicationFailure } from '@temporalio/activity';
import type { ApplicationFailureOptions } from '@temporalio/common';

/** A failure that its message explains. A stack trace would only bury that message in the Temporal UI. */
export const plainFailure = (options: ApplicationFailureOptions): ApplicationFailure =>
  Object.assign(ApplicationFailure.create(options), { stack: '' });
