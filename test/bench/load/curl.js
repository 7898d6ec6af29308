import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runProgram } from '../../servers/programs.js';
import { METHODS } from '../../support/grpc.js';
import { times } from '../numbers.js';

/**
 * Large requests, sent by another process so that this one is free to time checks. Each function gives one that sends
 * its request `copies` times at once, and resolves with the statuses.
 */
export async function curlOf(stage, node) {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-curl-'));
  stage.afterSection(() => rm(folder, { recursive: true }));
  let files = 0;

  async function prepare(url, body, status, flags, { copies = 1, key = node.adminKey } = {}) {
    const file = join(folder, String(files++));
    await writeFile(file, body ?? '');
    const args = [
      ...[
        '--silent',
        '--max-time',
        '60',
        '--parallel',
        '--parallel-immediate',
        '--header',
        'expect:',
        ...flags,
      ],
      ...(key ? ['--header', `authorization: Bearer ${key}`] : []),
      ...(body ? ['--data-binary', `@${file}`] : []),
      ...['--write-out', `${status}\n`, ...times(copies, () => ['--output', '/dev/null', url]).flat()],
    ];
    // It fails where an answer comes before the whole body has gone.
    return async () =>
      (await runProgram('sh', ['-c', 'curl "$@" 2>/dev/null; :', 'sh', ...args])).trim().split('\n');
  }

  return {
    http(line, body, { accept = '*/*', ...options } = {}) {
      const [method, path] = line.split(' ');
      const flags = ['--request', method, '--header', `accept: ${accept}`];
      return prepare(
        node.url + path,
        typeof body === 'object' ? JSON.stringify(body) : body,
        '%{http_code}',
        flags,
        options,
      );
    },
    grpc(method, message, options) {
      const bytes = METHODS[method].requestSerialize(message);
      const head = Buffer.alloc(5);
      head.writeUInt32BE(bytes.length, 1);
      const flags = [
        '--http2-prior-knowledge',
        '--header',
        'content-type: application/grpc',
        '--header',
        'te: trailers',
      ];
      const url = `http://${node.grpcAddress}${METHODS[method].path}`;
      return prepare(url, Buffer.concat([head, bytes]), 'gRPC %header{grpc-status}', flags, options);
    },
  };
}
