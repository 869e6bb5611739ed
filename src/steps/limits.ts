export const MAX_TRIALS = 200;
