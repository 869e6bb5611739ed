// The tests' servers and helpers, which are TypeScript.
const load = require('jiti').createJiti(__filename);

module.exports = {
  makeFolder: load('../test/support/make-folder').default,
  ...load('../test/support/model-server'),
  ...load('../test/support/postgres'),
  ...load('../test/support/random'),
};
