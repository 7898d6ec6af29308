import type { Metric, Registry } from 'prom-client';

const NAME = 'sayso_request_duration_seconds';
const BOUNDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, Infinity];

interface Series {
  seconds: number;
  /** One for each bound, not cumulative. */
  readonly counts: number[];
}

/** A histogram by route and status. prom-client's hashes its labels at each call, which costs a check 3%. */
export class RequestTimes {
  private readonly routes = new Map<string, Map<number | string, Series>>();

  constructor(registry: Registry) {
    const help = 'Time to answer a request, by route or gRPC method and by status';
    const get = (): object => ({
      name: NAME,
      help,
      type: 'histogram',
      aggregator: 'sum',
      values: [...this.samples()],
    });
    registry.registerMetric({ name: NAME, get } as unknown as Metric);
  }

  observe(route: string, status: number | string, milliseconds: number): void {
    let statuses = this.routes.get(route);
    if (!statuses) this.routes.set(route, (statuses = new Map<number | string, Series>()));
    let series = statuses.get(status);
    if (!series) statuses.set(status, (series = { seconds: 0, counts: BOUNDS.map(() => 0) }));
    const seconds = milliseconds / 1000;
    const bucket = BOUNDS.findIndex((bound) => seconds <= bound);
    series.counts[bucket] = (series.counts[bucket] ?? 0) + 1;
    series.seconds += seconds;
  }

  private *samples(): Generator<object> {
    for (const [route, statuses] of this.routes) {
      for (const [status, { seconds, counts }] of statuses) {
        let total = 0;
        for (const [bucket, bound] of BOUNDS.entries()) {
          total += counts[bucket] ?? 0;
          const le = bound === Infinity ? '+Inf' : bound;
          yield { metricName: `${NAME}_bucket`, labels: { le, route, status }, value: total };
        }
        yield { metricName: `${NAME}_sum`, labels: { route, status }, value: seconds };
        yield { metricName: `${NAME}_count`, labels: { route, status }, value: total };
      }
    }
  }
}
