import { it } from '@jest/globals';
import { createFeed } from '../support/feed.js';
import { mixWritePaths, TIMEOUT_MS } from '../support/write-paths-suite.js';

it(
  'on PostgreSQL and Kafka, nothing but a deliberate grant gives back what was taken',
  async () => {
    const feed = await createFeed();
    await mixWritePaths(await feed.start(), feed.publish);
  },
  TIMEOUT_MS,
);
