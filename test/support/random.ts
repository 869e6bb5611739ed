import { hash } from 'node:crypto';

/** Uniform numbers from 0 up to 1, the same for the same seed. It is the Lehmer generator with multiplier 48271. */
export function seededRandom(seed) {
  const modulus = 2 ** 31 - 1;
  let state = 1 + parseInt(hash('sha256', String(seed)).slice(0, 7), 16);
  return () => (state = (state * 48_271) % modulus) / modulus;
}
