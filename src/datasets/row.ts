import type { Json, JsonObject } from '../common/json';

/** A row as a dataset gives it. Everything in it must be JSON. */
export interface RowInput {
  /** Pairs the row across runs. Defaults to a hash of `input` and `variables`. */
  id?: string | number;
  input: unknown;
  expectedOutput?: unknown;
  /** Fills `{{name}}` in `input` and `expectedOutput`. */
  variables?: JsonObject;
  metadata?: object;
}

/** The row type where nothing more is known. */
export interface JsonRow {
  input: Json;
  expectedOutput?: Json;
  metadata?: JsonObject;
}

/** A row as tasks and scorers get it, with the types of the dataset's rows. */
export interface Row<Data extends RowInput = JsonRow> {
  id: string;
  /** The position in the dataset, from 0. */
  index: number;
  input: Data['input'];
  expectedOutput: Data['expectedOutput'];
  variables?: JsonObject;
  metadata: NonNullable<Data['metadata']>;
}
