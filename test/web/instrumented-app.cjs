// Sends traces with OpenTelemetry's own exporters. They use import(), so they cannot run inside Jest.
const { ROOT_CONTEXT, trace } = require('@opentelemetry/api');
const { resourceFromAttributes } = require('@opentelemetry/resources');
const { BatchLogRecordProcessor, LoggerProvider } = require('@opentelemetry/sdk-logs');
const { BasicTracerProvider, BatchSpanProcessor } = require('@opentelemetry/sdk-trace-base');

async function main({ url, headers, format, compression, startMs, attributes }) {
  const { OTLPTraceExporter } = require(`@opentelemetry/exporter-trace-otlp-${format}`);
  const { OTLPLogExporter } = require(`@opentelemetry/exporter-logs-otlp-${format}`);
  const tracing = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'harbour' }),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url: `${url}/v1/traces`, headers, compression }))],
  });
  const exporter = new OTLPLogExporter({ url: `${url}/v1/logs`, headers, compression });
  const logging = new LoggerProvider({ processors: [new BatchLogRecordProcessor({ exporter })] });
  const [tracer, logger] = [tracing.getTracer('app'), logging.getLogger('app')];
  const after = (millis) => new Date(startMs + millis);

  const root = tracer.startSpan('POST /chat', { attributes: attributes.root, startTime: after(0) });
  tracer
    .startSpan('chat', { attributes: attributes.call, startTime: after(5) }, trace.setSpan(ROOT_CONTEXT, root))
    .addEvent('first token', { index: 1 }, after(9))
    .end(after(200));
  root.end(after(250));

  const logged = tracer.startSpan('chat', { attributes: { 'gen_ai.operation.name': 'chat' } });
  const context = trace.setSpan(ROOT_CONTEXT, logged);
  logger.emit({ context, attributes: { 'event.name': 'gen_ai.user.message' }, body: { content: 'Hvor?' } });
  logger.emit({ context, body: 'Calling the model' });
  logger.emit({ context, eventName: 'gen_ai.choice', body: { index: 0, message: { content: 'Her' } } });
  logged.end();

  await logging.shutdown();
  await tracing.shutdown();
  console.log(JSON.stringify({ root: root.spanContext(), logged: logged.spanContext() }));
}

main(JSON.parse(process.argv[2]));
