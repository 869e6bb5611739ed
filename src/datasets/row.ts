import type { Json, JsonObject } from '../text/json';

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
  /** The position in the run, from 0. Each trial has its own. */
  index: number;
  /** Which of the row's trials this is, from 0, in a run that has several. */
  trial?: number;
  input: Data['input'];
  expectedOutput: Data['expectedOutput'];
  variables?: JsonObject;
  metadata: NonNullable<Data['metadata']>;
  /** @internal Set once its text has been erased. No task or scorer gets such a row. */
  forgotten?: true;
}
