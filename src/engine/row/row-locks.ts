/** Lets one attempt at a time in this process work on a row or a trace's score, so that the second pays nothing. */
export class RowLocks {
  private readonly held = new Map<string, Promise<unknown>>();

  /** @param work Learns whether it had to wait, in which case what it read before is stale. */
  async hold<Value>(key: string, work: (waited: boolean) => Promise<Value>): Promise<Value> {
    let waited = false;
    while (this.held.has(key)) {
      await this.held.get(key)?.catch(() => undefined);
      waited = true;
    }
    const working = work(waited).finally(() => this.held.delete(key));
    this.held.set(key, working);
    return working;
  }
}
