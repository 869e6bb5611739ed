/** Undoes things in reverse order when a block ends, as `AsyncDisposableStack` does from Node 24 on. */
export class Cleanup {
  private readonly actions: (() => unknown)[] = [];

  static async after<Value>(block: (cleanup: Cleanup) => Promise<Value>): Promise<Value> {
    const cleanup = new Cleanup();
    try {
      return await block(cleanup);
    } finally {
      for (const action of cleanup.actions.reverse()) {
        // One failure must neither hide the block's own outcome nor keep the rest from being undone.
        await Promise.resolve()
          .then(action)
          .catch(() => undefined);
      }
    }
  }

  add(action: () => unknown): void {
    this.actions.push(action);
  }
}
