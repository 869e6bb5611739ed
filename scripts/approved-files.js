// Files that are generated from the built package and committed. A test fails when they differ, so that the public
// surface changes only on purpose. `npm run approve` rewrites them.
const { readFileSync, writeFileSync } = require('node:fs');
const { resolve } = require('node:path');
const ts = require('typescript');
const { z } = require('zod');
const { exports: entries } = require('../package.json');
const publicSteps = require('../dist/steps');
const contracts = require('../dist/steps/contracts');
const { evaluationInput, monitorInput } = require('../dist/steps/inputs');
const { runSummary } = require('../dist/steps/summary');

const root = resolve(__dirname, '..');
const GENERATED = '<!-- Generated from the contracts by `npm run approve`. -->';
const steps = Object.values(contracts).filter((value) => value.activityType !== undefined);
const schemaOf = (schema, io) => z.toJSONSchema(schema, { io });

function stepContracts() {
  const described = steps.map(({ activityType, input, output, timeouts, retry }) => [
    activityType,
    { input: schemaOf(input, 'input'), output: schemaOf(output, 'output'), timeouts, retry },
  ]);
  const workflows = { runEvaluation: schemaOf(evaluationInput, 'input'), runMonitor: schemaOf(monitorInput, 'input') };
  return `${JSON.stringify({ workflows, steps: Object.fromEntries(described) }, null, 2)}\n`;
}

function exportedNames() {
  const declared = Object.entries(entries).filter(([, { types }]) => types !== undefined);
  const program = ts.createProgram(
    declared.map(([, { types }]) => resolve(root, types)),
    { noLib: true, types: [], noResolve: true },
  );
  const checker = program.getTypeChecker();
  const sections = declared.map(([subpath, { types }]) => {
    const names = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(resolve(root, types))));
    return [`temporal-evals${subpath.slice(1)}`, ...names.map(({ name }) => `  ${name}`).sort()].join('\n');
  });
  return `${sections.join('\n\n')}\n`;
}

function typeOf(schema) {
  if (schema.enum) return schema.enum.map((value) => `'${value}'`).join(' | ');
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' | ');
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(', ')}]`;
  if (schema.type === 'array') {
    const item = typeOf(schema.items);
    return item.includes('|') ? `(${item})[]` : `${item}[]`;
  }
  if (!schema.properties) return [schema.type ?? 'JSON'].flat().join(' | ');
  const fields = Object.keys(schema.properties).map((name) => (schema.required?.includes(name) ? name : `${name}?`));
  return `{ ${fields.join(', ')} }`;
}

/** Shapes that the page describes in one place, and names elsewhere. */
const NAMED_TYPES = new Map([
  [typeOf(schemaOf(runSummary, 'output').properties.scorers), "the summary's `scorers`"],
  [typeOf(schemaOf(contracts.compareRuns.output, 'output')), 'the result of [`compareRuns`](#compareruns)'],
]);

/** A list with an item for each field, or one sentence if none has a note. */
function describeFields(lead, { properties, required = [] }, leftOut = []) {
  const fields = Object.entries(properties)
    .filter(([name]) => !leftOut.includes(name))
    .map(([name, field]) => {
      const label = `${name}${required.includes(name) ? '' : '?'}`;
      const type = typeOf(field);
      return {
        head: NAMED_TYPES.has(type) ? `\`${label}\`, like ${NAMED_TYPES.get(type)}` : `\`${label}: ${type}\``,
        notes: [field.description, field.default !== undefined && `Default: ${field.default}.`].filter(Boolean),
      };
    });
  if (fields.length === 0) return [];
  if (fields.every(({ notes }) => notes.length === 0)) return [`${lead} ${fields.map(({ head }) => head).join(', ')}.`];
  return [`${lead}:`, fields.map(({ head, notes }) => [`- ${head}.`, ...notes].join(' ')).join('\n')];
}

/** Fields that the introduction explains, or that serve only the built-in workflows. */
const UNLISTED_INPUT = ['runId', 'execution', 'pass', 'scheduled', 'schedule', 'died', 'outsidePassOf'];
const UNLISTED_OUTPUT = ['report', 'settings', 'publishWith'];

function describeStep({ id, description, input, output }) {
  const workflow = { loadRows: ['runEvaluation', evaluationInput], sampleTraces: ['runMonitor', monitorInput] }[id];
  const inherited = workflow ? Object.keys(workflow[1].shape) : [];
  const summaryFields = Object.keys(runSummary.shape);
  const givesSummary = summaryFields.every((name) => name in output.shape);
  return [
    `### ${id}`,
    workflow ? `${description} It takes [the input of \`${workflow[0]}\`](#workflow-inputs).` : description,
    ...describeFields(workflow ? 'It also takes' : 'It takes', schemaOf(input, 'input'), [
      ...UNLISTED_INPUT,
      ...inherited,
    ]),
    ...(givesSummary ? ['It gives [the summary](#the-summary).'] : []),
    ...describeFields(givesSummary ? 'It also gives' : 'It gives', schemaOf(output, 'output'), [
      ...UNLISTED_OUTPUT,
      ...(givesSummary ? summaryFields : []),
    ]),
  ];
}

function stepsReference() {
  const [introduction] = readFileSync(resolve(root, 'docs/steps.md'), 'utf8').split(GENERATED);
  const summary = schemaOf(runSummary, 'output');
  const sections = [
    '## Workflow inputs',
    ...describeFields('`runEvaluation` takes', schemaOf(evaluationInput, 'input')),
    ...describeFields('`runMonitor` takes', schemaOf(monitorInput, 'input')),
    '## The summary',
    ...describeFields("A run's summary has", summary, ['scorers', 'window']),
    ...describeFields('Each item of its `scorers` has', summary.properties.scorers.items),
    ...describeFields("A monitor's summary also has a `window`, with", summary.properties.window),
    '## Steps',
    ...steps.filter(({ id }) => id in publicSteps).flatMap(describeStep),
  ];
  return `${introduction}${[GENERATED, ...sections].join('\n\n')}\n`;
}

const approvedFiles = {
  'test/package/contracts.approved.json': stepContracts,
  'test/package/exports.approved.txt': exportedNames,
  'docs/steps.md': stepsReference,
};
module.exports = { approvedFiles };

if (require.main === module) {
  for (const [file, generate] of Object.entries(approvedFiles)) writeFileSync(resolve(root, file), generate());
}
