import { fork } from 'node:child_process';
import { once } from 'node:events';
import { jsonHeaders } from '../load/http.js';

/** Runs a module that sends its URL once it listens. */
export async function forkServer(module, args = []) {
  const child = fork(module, args);
  const stop = () => void child.kill('SIGKILL');
  // A paused child would not notice that its parent has gone.
  process.on('exit', stop);
  const [url] = await Promise.race([once(child, 'message'), once(child, 'exit').then(() => [])]);
  if (!url) throw new Error(`${module} ended before it listened.`);
  return {
    url,
    pid: child.pid,
    stop,
    pause: () => child.kill('SIGSTOP'),
    resume: () => child.kill('SIGCONT'),
  };
}

/** @returns {Promise<import('./index.js').System>} */
export async function startFloor(stage) {
  const server = await forkServer(new URL('floor-server.js', import.meta.url));
  stage.defer(server.stop);
  server.pause();
  const endpoint = {
    transport: 'HTTP',
    url: `${server.url}/v1/check`,
    headers: jsonHeaders('key'),
    encode: JSON.stringify,
  };
  return {
    name: '`node:net`, parsing nothing',
    kind: 'floor',
    workloads: ['wide', 'hot'],
    server,
    endpoint,
  };
}
