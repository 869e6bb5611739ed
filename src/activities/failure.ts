import { ApplicationFailure } from '@temporalio/activity';

/** A failure that its message explains. A stack trace would only bury that message in the Temporal UI. */
export const plainFailure = (options: Parameters<typeof ApplicationFailure.create>[0]): ApplicationFailure =>
  Object.assign(ApplicationFailure.create(options), { stack: '' });
