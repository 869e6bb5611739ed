// Files that are generated from the built package and committed. A test fails when they differ, so that the public
// surface changes only on purpose. `npm run approve` rewrites them.
const { readFileSync, writeFileSync } = require('node:fs');
const { resolve } = require('node:path');
const ts = require('typescript');
const { z } = require('zod');
const { exports: entries } = require('../package.json');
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
  if (schema.type === 'array') return `${typeOf(schema.items)}[]`;
  if (!schema.properties) return [schema.type ?? 'JSON'].flat().join(' | ');
  const fields = Object.keys(schema.properties).map((name) => (schema.required?.includes(name) ? name : `${name}?`));
  return `{ ${fields.join(', ')} }`;
}

function fieldTable(title, { properties, required = [] }, leftOut = []) {
  const rows = Object.entries(properties)
    .filter(([name]) => !leftOut.includes(name))
    .map(([name, field]) => {
      const note = [field.description, field.default !== undefined && `Default: ${field.default}.`]
        .filter(Boolean)
        .join(' ');
      return `| \`${name}${required.includes(name) ? '' : '?'}\` | \`${typeOf(field).replaceAll('|', '\\|')}\` | ${note} |`;
    });
  return rows.length === 0 ? [] : [[`| ${title} | Type | |`, '| --- | --- | --- |', ...rows].join('\n')];
}

function stepsReference() {
  const [introduction] = readFileSync(resolve(root, 'docs/steps.md'), 'utf8').split(GENERATED);
  const summaryFields = Object.keys(runSummary.shape);
  const sections = steps.flatMap(({ id, description, input, output }) => [
    `## ${id}`,
    description,
    ...fieldTable('Input', schemaOf(input, 'input'), ['runId', 'execution']),
    ...(summaryFields.every((name) => name in output.shape)
      ? ['It gives [the summary](#the-summary).', ...fieldTable('Also', schemaOf(output, 'output'), summaryFields)]
      : fieldTable('Output', schemaOf(output, 'output'))),
  ]);
  const summary = schemaOf(runSummary, 'output');
  const shared = [
    '## Workflow inputs',
    ...fieldTable('`runEvaluation`', schemaOf(evaluationInput, 'input')),
    ...fieldTable('`runMonitor`', schemaOf(monitorInput, 'input')),
    '## The summary',
    ...fieldTable('Field', summary),
    ...fieldTable('In `scorers`', summary.properties.scorers.items),
    ...fieldTable('In `window`', summary.properties.window),
  ];
  return `${introduction}${[GENERATED, ...sections, ...shared].join('\n\n')}\n`;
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
