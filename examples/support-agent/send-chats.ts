// Plays three customers against the agent's model, and sends a trace for each turn with OpenTelemetry's SDK.
import { randomUUID } from 'node:crypto';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { lookUpOrder, refund } from './activities';
import { complete, type Message } from './model';

const CHATS = {
  ann: ['I would like a refund.', 'It is order A1.', 'Thank you.'],
  ben: ['Where is order B2?', 'Can I have a refund?', 'It is B2, as I said.'],
  cleo: ['Hello?', 'Hello?', 'Where is order B2?'],
};

const exporter = new OTLPTraceExporter({ url: process.argv[2] ?? 'http://127.0.0.1:4318/v1/traces' });
const provider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
const tracer = provider.getTracer('support-chat');
const tools = { lookUpOrder, refund };

async function answer(messages: Message[], attributes: Record<string, string>): Promise<void> {
  const turn = tracer.startSpan('POST /chat', { attributes });
  for (;;) {
    const span = tracer.startSpan('chat', {}, trace.setSpan(ROOT_CONTEXT, turn));
    const [{ message }] = complete(messages).choices;
    span.setAttributes({
      'gen_ai.operation.name': 'chat',
      'gen_ai.input.messages': JSON.stringify(messages),
      'gen_ai.output.messages': JSON.stringify([message]),
    });
    messages.push(message);
    // A real model takes its time, and the order of the spans follows from that.
    await new Promise((resolve) => setTimeout(resolve, 20));
    span.end();
    if (message.tool_calls === undefined) return turn.end();
    for (const { id, function: call } of message.tool_calls) {
      const result = await tools[call.name](JSON.parse(call.arguments) as { order: string });
      messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
}

async function main(): Promise<void> {
  for (const [user, requests] of Object.entries(CHATS)) {
    const ids = { 'session.id': randomUUID(), 'user.id': user };
    const messages: Message[] = [];
    for (const content of requests) {
      messages.push({ role: 'user', content });
      await answer(messages, ids);
    }
  }
  await provider.shutdown();
  console.log('Sent three chats.');
}

void main();
