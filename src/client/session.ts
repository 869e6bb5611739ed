import { existsSync } from 'node:fs';
import type { Client } from '@temporalio/client';
import { defaultStoreLocation } from '../store/location';
import { Store } from '../store/store';
import {
  findTemporal,
  requireTemporal,
  type TemporalTarget,
  temporalSettings,
  unreachable,
} from '../temporal-server/temporal-target';
import { Cleanup } from './cleanup';

const CONNECT_TIMEOUT_MS = 5000;

/** The store and the Temporal client of one command or call. Each is opened on first use, and closed at the end. */
export class Session {
  private openedStore?: Promise<Store>;
  private connected?: Promise<Client>;

  constructor(
    readonly cleanup: Cleanup,
    readonly storeLocation = defaultStoreLocation(),
  ) {}

  static use<Value>(block: (session: Session) => Promise<Value>, storeLocation?: string): Promise<Value> {
    return Cleanup.after((cleanup) => block(new Session(cleanup, storeLocation)));
  }

  /** Opening a SQLite store would create it. */
  hasStore(): boolean {
    return this.storeLocation.includes('://') || existsSync(this.storeLocation);
  }

  store(): Promise<Store> {
    return (this.openedStore ??= Store.open(temporalSettings().namespace, this.storeLocation).then((store) => {
      this.cleanup.add(() => store.close());
      return store;
    }));
  }

  /** Throws, with what to do, if no server is known. */
  client(): Promise<Client> {
    this.connected ??= requireTemporal()
      .then((target) => this.connect(target))
      .catch((error: unknown) => {
        // `serve` outlives an outage of Temporal, and must be able to connect after it.
        this.connected = undefined;
        throw error;
      });
    return this.connected;
  }

  readonly findClient = async (): Promise<Client | undefined> =>
    (await findTemporal()) === undefined ? undefined : this.client();

  private async connect(target: TemporalTarget): Promise<Client> {
    const { Client, Connection } = await import('@temporalio/client');
    const connection = await Connection.connect({
      ...target.connectionOptions,
      connectTimeout: CONNECT_TIMEOUT_MS,
    }).catch((error: unknown) => {
      throw unreachable(target, error);
    });
    this.cleanup.add(() => connection.close());
    return new Client({ connection, namespace: target.namespace });
  }
}
