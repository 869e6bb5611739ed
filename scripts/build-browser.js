// Bundles each script of src/browser/pages/ into dist/browser/, from where a page takes it into its own text.
const { resolve } = require('node:path');
const { buildSync } = require('esbuild');

buildSync({
  absWorkingDir: resolve(__dirname, '..'),
  entryPoints: ['src/browser/pages/*.ts'],
  outdir: 'dist/browser',
  bundle: true,
  minify: true,
  target: 'es2022',
  logLevel: 'warning',
});
