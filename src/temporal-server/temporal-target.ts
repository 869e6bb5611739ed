import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { type EvalsError, evalsError, messageOf } from '../errors/errors';
import { registerSecret } from '../errors/secrets';
import { STATE_FOLDER } from '../store/location';
import { type DevServer, startDevServer } from './dev-server';
import { isListening } from './ports';

/** A Temporal server and the way in. */
export interface TemporalTarget {
  namespace: string;
  connectionOptions: ClientConnectConfig['connectionOptions'];
  uiUrl?: string;
  /** Set when it was started for this command alone. */
  embedded?: DevServer;
}

/** What a running `dev` leaves in its folder for other commands to find. */
interface DevStack {
  pid: number;
  port: number;
  address: string;
  namespace: string;
  uiUrl: string;
}

const devStackFile = (): string => resolve(STATE_FOLDER, 'dev.json');

/** Temporal's standard settings: its environment variables and profiles. They may name no server. */
export function temporalSettings(): TemporalTarget {
  try {
    const { namespace, connectionOptions } = loadClientConnectConfig();
    if (typeof connectionOptions.apiKey === 'string') registerSecret(connectionOptions.apiKey);
    return {
      namespace: namespace || 'default',
      connectionOptions,
      uiUrl: process.env.EVALS_TEMPORAL_UI_URL || undefined,
    };
  } catch (error) {
    throw evalsError('InvalidInput', `Cannot read Temporal's settings: ${messageOf(error)}`);
  }
}

/** The server of the standard settings, else the one of this folder's `dev`. */
export async function findTemporal(): Promise<TemporalTarget | undefined> {
  const settings = temporalSettings();
  if (settings.connectionOptions.address) return settings;
  const stack = await findDevStack();
  if (stack?.namespace !== settings.namespace) return undefined;
  return { namespace: stack.namespace, connectionOptions: { address: stack.address }, uiUrl: stack.uiUrl };
}

/** For commands whose work outlives them, which an embedded server would not. */
export async function requireTemporal(): Promise<TemporalTarget> {
  const target = await findTemporal();
  if (target !== undefined) return target;
  throw evalsError(
    'InvalidInput',
    'This needs a Temporal server. Set TEMPORAL_ADDRESS, or run "temporal-evals dev FILE" in this folder.',
  );
}

/** An embedded server has no schedules and nothing old to clear, and starting these would compete with the first rows. */
const NO_BACKGROUND_WORK = {
  'worker.perNamespaceWorkerCount': 0,
  'worker.historyScannerEnabled': false,
  'worker.taskQueueScannerEnabled': false,
  'system.enableParentClosePolicyWorker': false,
};

/** Like {@link findTemporal}, but falls back on an embedded server, which the caller must stop. */
export async function findOrStartTemporal(): Promise<TemporalTarget> {
  const target = await findTemporal();
  if (target !== undefined) return target;
  const { namespace } = temporalSettings();
  const embedded = await startDevServer({ namespace, dynamicConfig: NO_BACKGROUND_WORK });
  return { namespace, connectionOptions: { address: embedded.address }, embedded };
}

export function unreachable({ connectionOptions, namespace }: TemporalTarget, error: unknown): EvalsError {
  const place = `${connectionOptions.address ?? ''}, namespace "${namespace}"`;
  const [line = ''] = messageOf(error).split('\n');
  // The SDK's core prints a gRPC status as a Rust value, of which only the message is for people.
  const reason = /Status \{.*? message: "(.+?)", /.exec(line)?.[1] ?? line;
  return evalsError('TemporalUnavailable', `Cannot reach Temporal at ${place}: ${reason}`);
}

export async function findDevStack(): Promise<DevStack | undefined> {
  if (!existsSync(devStackFile())) return undefined;
  const stack = JSON.parse(readFileSync(devStackFile(), 'utf8')) as DevStack;
  // After a crash the file remains, and the port may belong to another folder's stack.
  return isAlive(stack.pid) && (await isListening(stack.port)) ? stack : undefined;
}

/** Gives the function that withdraws it. */
export function announceDevStack(stack: DevStack): () => void {
  mkdirSync(STATE_FOLDER, { recursive: true });
  writeFileSync(devStackFile(), JSON.stringify(stack));
  return () => rmSync(devStackFile(), { force: true });
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
