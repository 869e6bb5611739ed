// Plays a support bot: it sends one made-up trace a second to the intake, over OTLP/HTTP, until Ctrl-C.
// With --bad it has a bad day, and refuses every question.
// A real application would use its OpenTelemetry exporter, with the same address.
import { randomBytes, randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({ options: { bad: { type: 'boolean' } }, allowPositionals: true });
const intake = positionals[0] ?? 'http://127.0.0.1:4318/v1/traces';
const refusal = 'Sorry, I cannot help with that.';
const exchanges = [
  ['Where is my parcel?', 'It left our depot this morning and arrives tomorrow.'],
  ['How do I change my password?', 'Open Settings, then Security, and choose Change password.'],
  ['Can I pay by invoice?', 'Yes, on any yearly plan.'],
  ['Do you ship to Iceland?', 'We do. It takes five to seven working days.'],
  ['Why was I charged twice?', refusal],
];

const attributes = (fields) =>
  Object.entries(fields).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: value } : { stringValue: value },
  }));
const messages = (role, content) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);

for (;;) {
  const [question, usualAnswer] = exchanges[randomInt(exchanges.length)];
  const answer = values.bad ? refusal : usualAnswer;
  const span = {
    traceId: randomBytes(16).toString('hex'),
    spanId: randomBytes(8).toString('hex'),
    name: 'chat',
    startTimeUnixNano: `${Date.now() - randomInt(200, 900)}000000`,
    endTimeUnixNano: `${Date.now()}000000`,
    attributes: attributes({
      'gen_ai.operation.name': 'chat',
      'gen_ai.input.messages': messages('user', question),
      'gen_ai.output.messages': messages('assistant', answer),
      'gen_ai.usage.input_tokens': Math.ceil(question.length / 4),
      'gen_ai.usage.output_tokens': Math.ceil(answer.length / 4),
    }),
  };
  const resource = { attributes: attributes({ 'service.name': 'support-bot' }) };
  const response = await fetch(intake, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ spans: [span] }] }] }),
  }).catch(() => undefined);
  console.log(response?.ok ? `Sent ${span.traceId}: ${question}` : `${intake} did not take it. Is dev running?`);
  await sleep(1000);
}
