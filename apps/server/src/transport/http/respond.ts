import { maxHeaderSize, type OutgoingHttpHeaders, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type ErrorCode, HTTP_STATUSES, isFlaw, SaysoError } from '#api';

export function sendJson(response: ServerResponse, body: string): void {
  response.writeHead(200, [
    'content-type',
    'application/json',
    'content-length',
    `${Buffer.byteLength(body)}`,
  ]);
  response.end(body);
}

/** As RFC 9457 has it. */
function problemJson({ code, message: detail, index }: SaysoError): string {
  const status = HTTP_STATUSES[code];
  const reason = isFlaw(code) ? code : undefined;
  return JSON.stringify({
    type: 'about:blank',
    title: STATUS_CODES[status],
    status,
    code,
    detail,
    index,
    reason,
  });
}

export function sendProblem(response: ServerResponse, problem: SaysoError): void {
  sendFailure(response, problem.code, 'application/problem+json', problemJson(problem));
}

export function sendFailure(
  response: ServerResponse,
  code: ErrorCode,
  mediaType: string,
  body: string,
): void {
  if (response.headersSent) {
    response.destroy(); // A stream that just ended would pass for complete.
    return;
  }
  const status = HTTP_STATUSES[code];
  const headers: OutgoingHttpHeaders = {
    'content-type': mediaType,
    'content-length': Buffer.byteLength(body),
  };
  if (status === 401) headers['www-authenticate'] = 'Bearer realm="sayso"';
  if (status === 503) headers['retry-after'] = '1';
  response.writeHead(status, headers).end(body);
}

/** For bytes that never became a request, and so have no response to write to. */
export function refuseConnection({ code }: NodeJS.ErrnoException, socket: Duplex): void {
  const problem =
    code === 'HPE_HEADER_OVERFLOW'
      ? new SaysoError('too_large', `the headers are over the limit of ${maxHeaderSize} bytes`)
      : new SaysoError('invalid_request', 'the request is not valid HTTP, or did not arrive in time');
  const status = HTTP_STATUSES[problem.code];
  const body = problemJson(problem);
  const head = [
    `HTTP/1.1 ${status} ${String(STATUS_CODES[status])}`,
    'content-type: application/problem+json',
    `content-length: ${Buffer.byteLength(body)}`,
    'connection: close',
  ];
  if (socket.writable) socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
  socket.destroy();
}
