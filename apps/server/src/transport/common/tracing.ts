/** A node has no SDK of its own. One that was loaded before it, with `--import`, gets a span for each request. */
import { context, propagation, type Span, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';

/** Asked once, at the start, so that a node without an SDK does nothing for each request. */
export function isTracing(): boolean {
  return propagation.fields().length > 0;
}

/** It continues the caller's trace, unless an HTTP instrumentation already has. No span holds an id or a key. */
export function startServerSpan(name: string, headers: object): Span {
  const active = context.active();
  const parent = trace.getSpan(active) ? active : propagation.extract(active, headers);
  return trace.getTracer('sayso').startSpan(name, { kind: SpanKind.SERVER }, parent);
}

export function endSpan(span: Span, attributes: Record<string, string | number>, hasFailed: boolean): void {
  span
    .setAttributes(attributes)
    .setStatus({ code: hasFailed ? SpanStatusCode.ERROR : SpanStatusCode.UNSET })
    .end();
}
