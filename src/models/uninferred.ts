/**
 * The type of a callback's argument where TypeScript cannot see the real one, so that the code still compiles with
 * no annotation. Within one object literal, a nested call such as `scorer(…)` learns nothing from a sibling that
 * has unannotated parameters, and `llm(…)` has to be resolved before its siblings for scorers to learn from it.
 */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Uninferred = any;
