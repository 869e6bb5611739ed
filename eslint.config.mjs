import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

// Each folder may import only those listed before it, which also rules out cycles between folders.
const domain = [
  'common',
  'stats',
  'traces',
  'datasets',
  'models',
  'scorers',
  'runs',
  'backends',
  'publish',
  'definitions',
  'store',
  'bundle',
  'analysis',
  'report',
];
const mayImport = {
  steps: [],
  workflows: ['steps'],
  ...Object.fromEntries(domain.map((folder, position) => [folder, ['steps', ...domain.slice(0, position)]])),
  engine: ['steps', ...domain],
  activities: ['steps', 'engine', ...domain],
  server: ['steps', ...domain],
  runtime: ['steps', 'workflows', 'engine', 'activities', 'server', ...domain],
  browser: ['report', 'web'],
  web: ['steps', 'server', 'runtime', ...domain],
  cli: ['steps', 'workflows', 'engine', 'activities', 'server', 'runtime', 'web', ...domain],
};

function importRule(folder) {
  const forbidden = Object.keys(mayImport).filter((other) => other !== folder && !mayImport[folder].includes(other));
  const patterns = [
    {
      regex: `^(\\.\\./)+(${[...forbidden, 'index'].join('|')})(/|$)`,
      message: `See the layout in docs/architecture.md.`,
    },
  ];
  if (domain.includes(folder) || folder === 'steps')
    patterns.push({ group: ['@temporalio/*'], message: `${folder}/ does not know Temporal.` });
  if (folder === 'steps' || folder === 'workflows')
    patterns.push({ group: ['node:*'], message: `${folder}/ runs in the workflow sandbox.` });
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist/', '.evals/'] },
  js.configs.recommended,
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
    },
  },
  { files: ['{test,examples,bench,scripts}/**/*.{ts,mts,cts}'], extends: [tseslint.configs.recommended] },
  { files: ['**/*.{js,mjs,cjs}'], rules: { 'no-undef': 'off' } },
  {
    files: ['**/*.{ts,tsx}'],
    rules: { '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }] },
  },
  Object.keys(mayImport).map(importRule),
);
