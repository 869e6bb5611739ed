const { default: Sequencer } = require('@jest/test-sequencer');

const WAITS_LONG = /\/(soak|crashes|deaths|scale|user-code|dev|watch)\.test\.ts$/;

/** Starts the files that mostly wait first, so that the others use the cores meanwhile. */
module.exports = class extends Sequencer {
  sort(files) {
    return super.sort(files).toSorted((a, b) => WAITS_LONG.test(b.path) - WAITS_LONG.test(a.path));
  }
};
