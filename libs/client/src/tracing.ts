/** Without an OpenTelemetry SDK in the process, all of this does nothing. */
import {
  context,
  isSpanContextValid,
  propagation,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { SaysoError } from './errors.js';

const tracer = trace.getTracer('@sayso/client');

/** Runs one request in a span. `send` gets the headers that carry the trace on. No span holds an id or a key. */
export function traced<Value>(
  method: string,
  path: string,
  send: (headers: Record<string, string>) => Promise<Value>,
): Promise<Value> {
  const span = tracer.startSpan('sayso', { kind: SpanKind.CLIENT });
  if (!isSpanContextValid(span.spanContext())) return send({});

  span.updateName(`sayso ${method} ${path.replace(/\?.*/, '')}`);
  const [within, headers] = [trace.setSpan(context.active(), span), {}];
  propagation.inject(within, headers);
  return context
    .with(within, () => send(headers))
    .catch((error: unknown) => {
      span
        .setStatus({ code: SpanStatusCode.ERROR })
        .setAttribute('error.type', error instanceof SaysoError ? String(error.code) : 'aborted');
      throw error;
    })
    .finally(() => span.end());
}

/** A request has one parent, so checks of different recorded spans cannot share one. */
export function recordedSpanId(): string {
  const span = trace.getActiveSpan();
  return span?.isRecording() ? span.spanContext().spanId : '';
}

/** For work that outlives the call that starts it, and serves others too. */
export function outsideTheTrace<Result>(work: () => Result): Result {
  return context.with(ROOT_CONTEXT, work);
}
