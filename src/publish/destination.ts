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

export interface AlertDestination {
  readonly kind: 'slack' | 'webhook';
  sendAlert(event: AlertEvent): Promise<void>;
}

export interface ScoreDestination {
  readonly kind: 'otlp';
  sendScores(monitor: string, events: ScoreEvent[]): Promise<void>;
}

/** Made by `slack()`, `webhook()` or `otlp()`. Its address and secrets stay in a closure, where no log can reach them. */
export type Destination = AlertDestination | ScoreDestination;

export const takesAlerts = (destination: Destination): destination is AlertDestination => 'sendAlert' in destination;

/**
 * Names a monitor's destinations for the store and for people, as in `slack`, `webhook` and `webhook 2`. A name says
 * nothing of the address, so what waits for a wrong address goes to the corrected one.
 */
export function byName(destinations: readonly Destination[]): Map<string, Destination> {
  return new Map(
    destinations.map((destination, position) => {
      const earlier = destinations.slice(0, position).filter(({ kind }) => kind === destination.kind).length;
      return [earlier === 0 ? destination.kind : `${destination.kind} ${earlier + 1}`, destination];
    }),
  );
}
