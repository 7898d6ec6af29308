import { ServerInterceptingCall, type ServerInterceptor, status } from '@grpc/grpc-js';
import type { Span } from '@opentelemetry/api';
import { endSpan, startServerSpan } from '../common/tracing.js';

const OUR_FAULTS = [status.UNKNOWN, status.INTERNAL, status.UNAVAILABLE];

export const spans: ServerInterceptor = ({ path }, call) => {
  let span: Span | undefined;
  const end = (code: status): void => {
    if (span)
      endSpan(span, { 'rpc.system': 'grpc', 'rpc.grpc.status_code': code }, OUR_FAULTS.includes(code));
    span = undefined;
  };
  return new ServerInterceptingCall(call, {
    start: (listen) =>
      listen({
        onReceiveMetadata(metadata, next) {
          span = startServerSpan(path.slice(1), metadata.getMap());
          next(metadata);
        },
        onCancel: () => end(status.CANCELLED),
      }),
    sendStatus(outcome, next) {
      end(outcome.code);
      next(outcome);
    },
  });
};
