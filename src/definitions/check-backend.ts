import type { Backend, Parts, Unbound } from '../backends/backend';
import { invalidDefinition } from '../errors/errors';

/** Refuses a definition that its backend cannot take, or whose tools or scorers need a backend that it lacks. */
export function checkBackend(owner: string, definition: Parts & { backend?: Backend }): void {
  const { backend, tools = {}, scorers } = definition;
  const named = [...Object.entries(tools), ...scorers.map((scorer) => [scorer.name, scorer] as const)];
  for (const [name, part] of named) {
    const { needsBackend } = part as Partial<Unbound>;
    if (needsBackend !== undefined && needsBackend !== backend?.name) {
      throw invalidDefinition(`${owner}: "${name}" is held in ${needsBackend}, so that must be the backend.`);
    }
  }
  const paired = scorers.find(({ against }) => against !== undefined);
  if (paired !== undefined && backend !== undefined)
    throw invalidDefinition(
      `${owner}: ${backend.name} has no gate for the pairwise judge "${paired.name}". Use judge(), or no backend.`,
    );
  const problem = backend?.findProblem?.(definition);
  if (problem !== undefined) throw invalidDefinition(`${owner}: ${problem}`);
}
