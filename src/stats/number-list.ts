/** A list of numbers outside the JavaScript heap. Unlike an array, it takes 8 bytes a value also while it is sorted. */
export class NumberList {
  private room;
  private size = 0;

  /** @param expected How many values it will probably get, which spares it from growing. */
  constructor(expected = 0) {
    this.room = new Float64Array(Math.max(expected, 8));
  }

  push(value: number): void {
    if (this.size === this.room.length) {
      const larger = new Float64Array(2 * this.size);
      larger.set(this.room);
      this.room = larger;
    }
    this.room[this.size++] = value;
  }

  /** The values themselves and no copy, so sorting them sorts the list. */
  get values(): Float64Array {
    return this.room.subarray(0, this.size);
  }
}
