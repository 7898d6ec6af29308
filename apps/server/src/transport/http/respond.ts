import { maxHeaderSize, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { type ErrorCode, HTTP_STATUSES, isFlaw, SaysoError } from '#api';

// An idle connection must outlive a load balancer's, or the balancer sends into a closed socket.
export const TIMEOUTS = { requestTimeout: 60_000, headersTimeout: 20_000, keepAliveTimeout: 75_000 };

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
  sendFailure(response, problem.code, 'application/problem+json', problemJson(problem), problem.retryAfter);
}

export function sendFailure(
  response: ServerResponse,
  code: ErrorCode,
  mediaType: string,
  body: string,
  retryAfter?: number,
): void {
  if (response.headersSent) {
    response.destroy(); // A stream that just ended would pass for complete.
    return;
  }
  const headers = { 'content-type': mediaType, 'content-length': Buffer.byteLength(body) };
  response.writeHead(HTTP_STATUSES[code], { ...headers, ...adviceOn(code, retryAfter) }).end(body);
}

function adviceOn(code: ErrorCode, retryAfter = 1): Record<string, string> {
  const status = HTTP_STATUSES[code];
  if (status === 401) return { 'www-authenticate': 'Bearer realm="sayso"' };
  return status === 429 || status === 503 ? { 'retry-after': String(retryAfter) } : {};
}

/** A whole response, for a socket that node:http does not have. `headers` are lines, each with its ending. */
export function rawProblem(problem: SaysoError, headers: string): string {
  const [status, body] = [HTTP_STATUSES[problem.code], problemJson(problem)];
  const lines = [
    `HTTP/1.1 ${status} ${String(STATUS_CODES[status])}`,
    'content-type: application/problem+json',
    `content-length: ${Buffer.byteLength(body)}`,
    ...Object.entries(adviceOn(problem.code, problem.retryAfter)).map((header) => header.join(': ')),
  ];
  return `${lines.join('\r\n')}\r\n${headers}\r\n${body}`;
}

/** For bytes that never became a request, and so have no response to write to. */
export function refuseConnection({ code }: Pick<NodeJS.ErrnoException, 'code'>, socket: Duplex): void {
  const problem =
    code === 'HPE_HEADER_OVERFLOW'
      ? new SaysoError('too_large', `the headers are over the limit of ${maxHeaderSize} bytes`)
      : new SaysoError('invalid_request', 'the request is not valid HTTP, or did not arrive in time');
  if (socket.writable) socket.write(rawProblem(problem, 'connection: close\r\n'));
  socket.destroy();
}
