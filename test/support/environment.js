const { relative } = require('node:path');
const { setImmediate: nextTurn, setTimeout: sleep } = require('node:timers/promises');
const { TestEnvironment } = require('jest-environment-node');

/** What a test file has begun to close may take this long to go. */
const CLOSING_MS = 3000;

process.report.excludeNetwork = true;
/** What keeps this process alive, but for timers. Unlike Jest's `--detectOpenHandles`, it sees native code's too. */
const openHandles = () =>
  process.report
    .getReport()
    .libuv.filter(
      ({ type, is_active, is_referenced }) => is_active && is_referenced && !['loop', 'timer', 'idle'].includes(type),
    );

const openTimers = () => process.getActiveResourcesInfo().filter((type) => type === 'Timeout');
// With no worker processes, the tests share theirs with Jest's reporter, which has a timer.
let knownTimers = process.connected ? 0 : 1;

/** Jest's sandbox, with a way to load a library outside it (see load-once.ts). It names a file that leaks. */
module.exports = class extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    this.file = relative(config.globalConfig.rootDir, context.testPath);
    this.handlesBefore = new Set(openHandles().map(({ address }) => address));
    this.global.requireOutside = require;
    // Each side of the sandbox has an `Error` of its own, and `instanceof Error` must hold for the errors of both.
    Object.setPrototypeOf(this.global.Error.prototype, Error.prototype);
    this.global.Error = Error;
  }

  async teardown() {
    await super.teardown();
    const leaked = () => [
      ...openHandles().flatMap(({ address, type }) => (this.handlesBefore.has(address) ? [] : type)),
      ...openTimers().slice(knownTimers),
    ];
    // A timer still counts as open in the turn in which it fires.
    for (let waitedMs = 0; waitedMs < CLOSING_MS && leaked().length > 0; waitedMs += 100)
      await sleep(100).then(nextTurn);
    const types = leaked();
    knownTimers = openTimers().length;
    if (types.length > 0) process.stderr.write(`LEAK ${this.file} has left open: ${types.join(', ')}\n`);
  }
};
