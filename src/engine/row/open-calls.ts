let open = 0;
let longestTimeoutMs = 0;
let onStart: (() => void) | undefined;

/** Counts a call of a user's code as in progress. Gives the function that ends that. */
export function openCall(timeoutMs: number): () => void {
  longestTimeoutMs = open++ === 0 ? timeoutMs : Math.max(longestTimeoutMs, timeoutMs);
  onStart?.();
  return () => {
    open--;
  };
}

/** The longest that a call in progress may take, or 0 if there is none. */
export const openCallLimitMs = (): number => (open === 0 ? 0 : longestTimeoutMs);

/** The listener runs just before a call's code does, which may never give the thread back. */
export function beforeEachCall(listener: () => void): void {
  onStart = listener;
}
