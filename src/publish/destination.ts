import { hash } from 'node:crypto';
import type { AlertEvent } from './alert';

/** What one scorer made of one trace. */
export interface ScoreEvent {
  traceId: string;
  /** The span that was judged, and the id of its model's response. */
  spanId?: string | null;
  responseId?: string;
  scorer: string;
  timeMs: number;
  score?: number;
  /** A metric has none. */
  passed?: boolean;
  /** It may quote a user. */
  reason?: string;
  /** Set in place of a score, as in `HTTP 503`. */
  errorCause?: string;
}

interface Addressed {
  /** See {@link hashAddress}. */
  readonly addressHash: string;
}

export interface AlertDestination extends Addressed {
  readonly kind: 'slack' | 'webhook';
  sendAlert(event: AlertEvent): Promise<void>;
}

export interface ScoreDestination extends Addressed {
  readonly kind: 'otlp';
  sendScores(monitor: string, events: ScoreEvent[]): Promise<void>;
}

/** Made by `slack()`, `webhook()` or `otlp()`. Its address and secrets stay in a closure, where no log can reach them. */
export type Destination = AlertDestination | ScoreDestination;

export const takesAlerts = (destination: Destination): destination is AlertDestination => 'sendAlert' in destination;

/** Stands for an address, which may be a secret, in the store. */
export const hashAddress = (url: URL): string => hash('sha256', url.href).slice(0, 16);

export interface NamedDestination {
  /** Keys what the store keeps for it, so that no edit of the list hands that to another address. */
  id: string;
  /** For people, by its place in the list: `slack`, `webhook`, `webhook 2`. */
  name: string;
  destination: Destination;
}

export function nameDestinations(destinations: readonly Destination[]): NamedDestination[] {
  const numbered = (text: string, earlier: unknown[]): string =>
    earlier.length === 0 ? text : `${text} ${earlier.length + 1}`;
  return destinations.map((destination, position) => {
    const { kind, addressHash } = destination;
    const ofKind = destinations.slice(0, position).filter((other) => other.kind === kind);
    // One collector may be listed twice, with the headers of two tenants.
    const atAddress = ofKind.filter((other) => other.addressHash === addressHash);
    return { id: numbered(`${kind}:${addressHash}`, atAddress), name: numbered(kind, ofKind), destination };
  });
}
