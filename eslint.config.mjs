import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

// Each folder may import only those listed before it, which also rules out cycles between folders.
const domain = [
  'text',
  'errors',
  'http',
  'project-files',
  'pricing',
  'stats',
  'traces',
  'datasets',
  'models',
  'conversations',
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
  'temporal-server': ['steps', ...domain],
  worker: ['steps', 'engine', 'activities', 'temporal-server', ...domain],
  client: ['steps', 'activities', 'temporal-server', ...domain],
  agents: ['steps', 'engine', 'temporal-server', 'client', ...domain],
  baselines: ['steps', 'engine', 'client', ...domain],
  exports: ['steps', 'client', 'baselines', ...domain],
  'annotation-import': ['steps', ...domain],
  runner: ['steps', 'engine', 'temporal-server', 'worker', 'client', 'baselines', 'exports', ...domain],
  web: ['steps', 'client', ...domain],
  browser: ['report', 'web'],
  cli: [
    'steps',
    'engine',
    'temporal-server',
    'worker',
    'client',
    'agents',
    'baselines',
    'exports',
    'annotation-import',
    'runner',
    'web',
    ...domain,
  ],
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
