// `@temporalio/worker`, but a worker that stops leaves its workflow thread to the next: one takes seconds to start.
const sdk = require('@temporalio/worker');

const { createWorkflowCreator } = sdk.Worker;
/** By all that a thread knows of its worker: the workflows' code and the activities' names. */
const idleThreads = new Map();

sdk.Worker.createWorkflowCreator = async (bundle, options, logger) => {
  // A replay runs its workflows with no thread.
  if (options.debugMode) return createWorkflowCreator(bundle, options, logger);
  const kind = [bundle.code, ...options.activities.keys()].join();
  if (!idleThreads.has(kind)) idleThreads.set(kind, []);
  const idle = idleThreads.get(kind);
  const threads = idle.pop() ?? (await createWorkflowCreator(bundle, options, logger));
  for (const { workerThread } of threads.workerThreadClients) workerThread.unref();
  return {
    createWorkflow: (workflow) => threads.createWorkflow(workflow),
    async destroy() {
      if (threads.workerThreadClients.some((thread) => thread.getActiveWorkflowCount() > 0)) await threads.destroy();
      else idle.push(threads);
    },
  };
};

module.exports = sdk;
