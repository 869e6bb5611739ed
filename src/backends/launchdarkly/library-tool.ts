import { z } from 'zod';
import { invalidDefinition } from '../../errors/errors';
import { aFunction, parseOptions } from '../../errors/options';
import type { Tool } from '../../models/task';
import { isRecord, type JsonObject } from '../../text/json';
import type { Unbound } from '../backend';
import { NAME } from './options';
import { ignore, receive } from './rest';
import type { Settings } from './settings';

const pinnedTool = z.object({
  version: z.int(),
  schema: z.custom<JsonObject>(isRecord, 'must be an object'),
  description: z.string().nullish(),
});
export type PinnedTool = z.output<typeof pinnedTool>;

/** Its description and schema come from the library when a run begins. */
export function libraryTool(execute: Tool['execute']): Tool & Unbound {
  parseOptions('tool(execute)', z.object({ execute: aFunction }), { execute });
  return { needsBackend: NAME, schema: {}, execute };
}

export const isLibraryTool = (tool: Tool): boolean => 'needsBackend' in tool;

export async function pinTool(settings: Settings, key: string, signal: AbortSignal): Promise<PinnedTool> {
  const request = { method: 'GET', path: ['ai-tools', key], signal } as const;
  const tool = await receive(settings, request, pinnedTool).catch(ignore(404));
  if (tool !== undefined) return tool;
  throw invalidDefinition(`The tool library of the LaunchDarkly project "${settings.projectKey}" has no "${key}".`);
}

export function bindTool(tool: Tool, { description, schema }: PinnedTool): Tool {
  return { description: description ?? undefined, schema, execute: (args) => tool.execute(args) };
}
