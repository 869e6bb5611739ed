/** How a process on this machine ended, as its supervisor saw it. */
export interface Death {
  pid: number;
  /** Completes "the process…". */
  how: string;
}

let known: Death[] = [];

/** Lets a row's error say how it ended its process. */
export function learnOfDeaths(deaths: Death[]): void {
  known = deaths;
}

export const knownDeaths = (): readonly Death[] => known;
