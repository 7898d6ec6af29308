import { expect, it } from '@jest/globals';
import { Histogram, Registry } from 'prom-client';
import { RequestTimes } from '../src/transport/common/request-times.js';

it("is scraped as prom-client's own histogram would be", async () => {
  const [ours, theirs] = [new Registry(), new Registry()];
  const times = new RequestTimes(ours);
  const histogram = new Histogram({
    name: 'sayso_request_duration_seconds',
    help: 'Time to answer a request, by route or gRPC method and by status',
    labelNames: ['route', 'status'],
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5],
    registers: [theirs],
  });
  for (const [route, status] of [
    ['GET /a', 200],
    ['GET /a', 503],
    ['/b', 'OK'],
  ] as const) {
    for (const milliseconds of [0, 0.5, 0.51, 30, 2500, 60_000]) {
      times.observe(route, status, milliseconds);
      histogram.observe({ route, status }, milliseconds / 1000);
    }
  }
  expect(await ours.metrics()).toBe(await theirs.metrics());
});
