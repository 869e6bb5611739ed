import { evalsError } from '../../errors/errors';

/** A Collector's batch has 8,192 by default. */
const MAX_RECORDS = 50_000;
const MAX_ITEMS = 1_000_000;
const MAX_ITEMS_IN_RECORD = 100_000;

const RECORD_LISTS = new Set(['spans', 'logRecords']);
/** An attribute takes three of these fields, so they have a wider limit than the others. */
const ATTRIBUTE_FIELD = /^(key|values?|(string|int|double|bool|bytes|array|kvlist)Value)$/;

/**
 * Counts the parts of an OTLP request before it is decoded, and throws `TooLarge` at the first one too many. A limit on
 * bytes does not bound memory: an empty span takes two bytes in a request, and a hundred times that once decoded.
 */
export class PartCounter {
  private records = 0;
  private items = 0;
  private itemsInRecord = 0;
  private fields = 0;
  private attributeFields = 0;

  countItem(list: string): void {
    if (RECORD_LISTS.has(list)) {
      check(++this.records, MAX_RECORDS, 'spans or log records');
      this.itemsInRecord = 0;
      return;
    }
    check(++this.items, MAX_ITEMS, 'attributes, events and other list items');
    check(++this.itemsInRecord, MAX_ITEMS_IN_RECORD, 'attributes, events and other list items in one record');
  }

  countField(name: string): void {
    if (!ATTRIBUTE_FIELD.test(name)) check(++this.fields, MAX_ITEMS, 'fields outside attributes');
    else check(++this.attributeFields, 4 * MAX_ITEMS, 'fields in attributes');
  }
}

function check(count: number, limit: number, what: string): void {
  if (count <= limit) return;
  throw evalsError('TooLarge', `The request has more than ${limit.toLocaleString('en')} ${what}. Send less at once.`);
}
