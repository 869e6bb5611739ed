/** A list of numbers outside the JavaScript heap. Unlike an array, it takes 8 bytes a value also while it is sorted. */
export class NumberList {
  private room = new Float64Array(8);
  private size = 0;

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
