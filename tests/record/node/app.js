// Sends each signal through the Node SDK, by the protocol that it is given: http (JSON), proto or grpc.
const { BatchLogRecordProcessor, LoggerProvider } = require("@opentelemetry/sdk-logs");
const { MeterProvider, PeriodicExportingMetricReader } = require("@opentelemetry/sdk-metrics");
const { BatchSpanProcessor, TracerProvider } = require("@opentelemetry/sdk-trace");

const exporters = (signal) => require(`@opentelemetry/exporter-${signal}-otlp-${process.argv[2]}`);
const { OTLPTraceExporter } = exporters("trace");
const { OTLPLogExporter } = exporters("logs");
const { OTLPMetricExporter } = exporters("metrics");

const traces = new TracerProvider({
  spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter() })],
});
const logs = new LoggerProvider({
  processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter() })],
});
const metrics = new MeterProvider({
  readers: [new PeriodicExportingMetricReader({ exporter: new OTLPMetricExporter() })],
});

for (let order = 0; order < 20; order++) {
  traces.getTracer("app").startSpan("checkout", { attributes: { order } }).end();
  logs.getLogger("app").emit({ body: `paid ${order}` });
}
metrics.getMeter("app").createCounter("orders").add(20);
Promise.all([traces, logs, metrics].map((provider) => provider.shutdown()));
