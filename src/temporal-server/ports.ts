import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/**
 * The preferred port if nothing listens there, else any free one.
 *
 * Until the caller listens there, the system could give the port to whoever asks for any free one, as the dev server
 * does five times while it starts. A connection that the listener has closed lingers for a minute and prevents that,
 * while the port can still be taken by its number.
 */
export async function freePort(preferred = 0): Promise<number> {
  const server = createServer((socket) => socket.end()).listen(preferred, LOOPBACK);
  try {
    await once(server, 'listening');
  } catch (error) {
    if (preferred === 0) throw error;
    return freePort();
  }
  const { port } = server.address() as AddressInfo;
  await once(connect(port, LOOPBACK).resume(), 'close');
  await once(server.close(), 'close');
  return port;
}

export async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  try {
    await once(socket, 'connect');
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
