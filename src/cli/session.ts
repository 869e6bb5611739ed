import type * as Sdk from '@temporalio/client';
import { Cleanup } from '../runtime/cleanup';
import {
  findTemporal,
  requireTemporal,
  type TemporalTarget,
  temporalSettings,
  unreachable,
} from '../server/temporal-target';
import { Store } from '../store/store';

const CONNECT_TIMEOUT_MS = 5000;

/** The store and the Temporal client of one command. Each is opened on first use, and closed at the end. */
export class Session {
  private openedStore?: Promise<Store>;
  private connected?: Promise<Sdk.Client>;

  constructor(private readonly cleanup: Cleanup) {}

  static use<Value>(block: (session: Session) => Promise<Value>): Promise<Value> {
    return Cleanup.after((cleanup) => block(new Session(cleanup)));
  }

  store(): Promise<Store> {
    return (this.openedStore ??= Store.open(temporalSettings().namespace).then((store) => {
      this.cleanup.add(() => store.close());
      return store;
    }));
  }

  /** Throws, with what to do, if no server is known. */
  client(): Promise<Sdk.Client> {
    return (this.connected ??= requireTemporal().then((target) => this.connect(target)));
  }

  readonly findClient = async (): Promise<Sdk.Client | undefined> =>
    (await findTemporal()) === undefined ? undefined : this.client();

  private async connect(target: TemporalTarget): Promise<Sdk.Client> {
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
