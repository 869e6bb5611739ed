import { afterAll } from '@jest/globals';
import { startModelServer } from '../support/model-server';

export const SECRET = `whsec_${Buffer.from('a key for tests, of 32 bytes....').toString('base64')}`;
export const SECRET_PATH = 'T0001/B0002/hunter2hunter2';

const servers = [];
afterAll(() => Promise.all(servers.map((server) => server.close())));

/** A destination on loopback. It takes what it is sent, unless `reply` gives a status or a whole answer. */
export async function startReceiver(reply = () => undefined) {
  const taken = [];
  const server = await startModelServer(async (call) => {
    const answer = await receiver.reply(call);
    if (answer === undefined) taken.push(call.body);
    return typeof answer === 'number' ? { status: answer } : (answer ?? { status: 200, body: 'ok' });
  });
  servers.push(server);
  const receiver = {
    url: `${new URL(server.url).origin}/${SECRET_PATH}`,
    calls: server.calls,
    taken,
    reply,
    types: () => taken.map(({ type }) => type.replace('evals.', '')),
    /** The log records that it took, each with its attributes as fields. */
    records: () => taken.flatMap(({ resourceLogs }) => resourceLogs[0].scopeLogs[0].logRecords.map(flatten)),
  };
  return receiver;
}

const flatten = ({ attributes, ...record }) => ({
  ...record,
  ...Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue ?? value.doubleValue])),
});
