import { expect, test } from '@jest/globals';
import { placeholdersIn, renderedRow, renderTemplate } from '../../src/datasets/template';

const renderRow = (row) => renderedRow(row, { templateRules: 'own' });
const variables = {
  'größe-cm': 5,
  'First Name': 'Ada',
  name: 'Ada',
  zero: 0,
  none: null,
  user: { tags: ['a'] },
  inner: '{{name}}',
  price: '$& $1',
};

test.each([
  ['{{name}} and {{name}}', 'Ada and Ada'],
  ['{{zero}}', '0'],
  ['{{ name }} {{größe-cm}} {{First Name}}', 'Ada 5 Ada'],
  ['\\{{name}} \\{{other}}', '{{name}} {{other}}'],
  ['C:\\\\{{name}}', 'C:\\Ada'],
  ['{"a":{{zero}}}', '{"a":0}'],
  ['{{user.tags.0}}', 'a'],
  ['{{user}}', '{"tags":["a"]}'],
  ['{{inner}}', '{{name}}'],
  ['{{price}}', '$& $1'],
])('%s renders as %s', (text, rendered) => {
  expect(renderTemplate(text, variables)).toBe(rendered);
});

test.each(['{{other}}', '{{none}}', '{{constructor}}', '{{user.tags.length}}', '{{name.0}}', '{name}'])(
  '%s stays as it is',
  (text) => expect(renderTemplate(text, variables)).toBe(text),
);

test('a row renders the strings of input and expectedOutput, and nothing else', () => {
  const row = {
    id: '{{name}}',
    index: 0,
    input: [{ '{{name}}': 'Hi {{name}}', turn: 1 }],
    expectedOutput: '{{name}}',
    variables,
    metadata: { note: '{{name}}' },
  };
  expect(renderRow(row)).toEqual({ ...row, input: [{ '{{name}}': 'Hi Ada', turn: 1 }], expectedOutput: 'Ada' });
  expect(row.input[0]['{{name}}']).toBe('Hi {{name}}');
});

test('a row with no variables is not rendered from its metadata', () => {
  expect(renderRow({ id: '1', index: 0, input: '{{name}}', metadata: { name: 'Ada' } }).input).toBe('{{name}}');
});

test('only a name in braces needs a value', () => {
  expect(placeholdersIn('{{ a.0 }} \\{{b}} {{"c": 1}} {{your answer}} {{d-e}}')).toEqual(['a.0', 'd-e']);
});

test("LaunchDarkly's rules, which earlier runs keep, know no spaces and no escape", () => {
  const row = { id: '1', index: 0, input: '{{ name }} \\{{name}} \\{{x}}', variables, metadata: {} };
  expect(renderedRow(row, {}).input).toBe('{{ name }} \\Ada \\{{x}}');
  expect(renderRow(row).input).toBe('Ada {{name}} \\{{x}}');
});
