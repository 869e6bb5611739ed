let listener: ((path: string) => void) | undefined;

/** Hears of each module and dataset file that goes into a run, by its absolute path. */
export function onSourceFile(listen: (path: string) => void): void {
  listener = listen;
}

export const noteSourceFile = (path: string): void => listener?.(path);
