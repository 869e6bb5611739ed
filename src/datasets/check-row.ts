import { findJsonProblem, isRecord, MAX_VALUE_BYTES } from '../text/json';
import { kindOf, listNames, problemAt, TOO_LARGE } from './messages';
import type { Row } from './row';
import type { RowIds } from './row-ids';
import { renderRowWithinLimit } from './template';

const ROW_KEYS = new Set(['id', 'input', 'expectedOutput', 'variables', 'metadata']);
/** Keeps an id within what PostgreSQL can index. */
const MAX_ID_LENGTH = 512;

/** Turns what a dataset gave into a row, or says what is wrong with it. Null counts as absent, except as `expectedOutput`. */
export function checkRow(given: unknown, index: number, place: string, ids: RowIds): Row {
  if (!isRecord(given)) throw problemAt(place, `a row must be an object such as { input }, not ${kindOf(given)}`);

  const id = given.id ?? undefined;
  const content = {
    input: given.input ?? undefined,
    expectedOutput: given.expectedOutput,
    variables: given.variables ?? undefined,
    metadata: given.metadata ?? {},
  };
  const problem = findKeyProblem(given) ?? findIdProblem(id) ?? findShapeProblem(content) ?? findValueProblem(content);
  if (problem !== undefined) throw problemAt(place, problem);

  const { input, expectedOutput, variables, metadata } = content as Omit<Row, 'id' | 'index'>;
  const row: Row = {
    id: ids.assign(id as string | number | undefined, input, variables, place),
    index,
    input,
    expectedOutput,
    metadata,
  };
  if (variables === undefined) return row;

  row.variables = variables;
  const rendered = renderRowWithinLimit(row);
  if (
    rendered === undefined ||
    findValueProblem({ ...content, input: rendered.input, expectedOutput: rendered.expectedOutput })
  ) {
    throw problemAt(place, `${TOO_LARGE} once its variables are filled in`);
  }
  return row;
}

function findKeyProblem(given: Record<string, unknown>): string | undefined {
  const unknown = Object.keys(given).filter((key) => !ROW_KEYS.has(key) && given[key] !== undefined);
  if (unknown.length === 0) return undefined;
  return (
    `${given.input === undefined ? 'input is missing; ' : ''}unknown ${unknown.length === 1 ? 'key' : 'keys'} ${listNames(unknown)}. ` +
    'A row has id, input, expectedOutput, variables and metadata; put anything else in metadata'
  );
}

function findIdProblem(id: unknown): string | undefined {
  if (id === undefined) return undefined;
  if (typeof id === 'number') {
    return Math.abs(id) <= Number.MAX_SAFE_INTEGER ? undefined : 'id is not an exact number; give it as a string';
  }
  if (typeof id !== 'string') return `id must be a string or a number, not ${kindOf(id)}`;
  if (id.length > MAX_ID_LENGTH) return `id is longer than the limit of ${MAX_ID_LENGTH} characters`;
  if (id.trim() === '') return 'id is empty; leave it out to get a default one';
  return id.includes('\0') ? 'id holds a NUL character' : undefined;
}

function findShapeProblem({ input, variables, metadata }: Record<string, unknown>): string | undefined {
  if (input === undefined) return 'input is missing';
  if (variables !== undefined && !isRecord(variables)) return `variables must be an object, not ${kindOf(variables)}`;
  return isRecord(metadata) ? undefined : `metadata must be an object, not ${kindOf(metadata)}`;
}

function findValueProblem(content: Record<string, unknown>): string | undefined {
  if (findJsonProblem(content, 'row') === undefined) return undefined;
  // Looking again by field names the field, and does not count the row itself as a level of nesting.
  for (const [field, value] of Object.entries(content)) {
    const problem = value === undefined ? undefined : findJsonProblem(value, field);
    if (problem !== undefined) return problem;
  }
  return Buffer.byteLength(JSON.stringify(content)) > MAX_VALUE_BYTES ? TOO_LARGE : undefined;
}
