/** `npm run example`: a small document product for several tenants. See README.md. */
import { setStage } from './stage.js';

const welcome = (url) => `
Open ${url}

  As bob, page through the documents, and ask the assistant for "travel budget".
  As ada, share a folder with bob, define a role, and try to remove yourself as admin.
  As gus, see none of that.

Ctrl-C stops everything and removes its data.`;

const stops = [];
// With `on`, since npm passes on a Ctrl-C that the terminal has sent here too.
const signalled = new Promise((stop) => process.on('SIGINT', stop).on('SIGTERM', stop));
try {
  console.log(welcome(await setStage((stop) => stops.unshift(stop))));
  await signalled;
} catch (error) {
  console.error(`example: ${error.message}`);
  process.exitCode = 2;
} finally {
  for (const stop of stops) await stop();
}
