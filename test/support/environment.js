const { TestEnvironment } = require('jest-environment-node');

/** Jest's sandbox, with a way to load a library outside it. See load-once.ts. */
module.exports = class extends TestEnvironment {
  constructor(...args) {
    super(...args);
    this.global.requireOutside = require;
    // Each side of the sandbox has an `Error` of its own, and `instanceof Error` must hold for the errors of both.
    Object.setPrototypeOf(this.global.Error.prototype, Error.prototype);
    this.global.Error = Error;
  }
};
