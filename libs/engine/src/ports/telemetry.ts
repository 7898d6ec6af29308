export { type Log, NO_LOG } from '#log';

/** Adds to the count of these label values. They come from fixed sets, never from a request. */
export type Counter = (count: number, ...labels: string[]) => void;

export interface Metrics {
  counter(name: string, help: string, ...labelNames: string[]): Counter;
  /** `read` is called at each scrape. */
  gauge(name: string, help: string, read: () => number): void;
}

const nothing = (): void => undefined;

export const NO_METRICS: Metrics = { counter: () => nothing, gauge: nothing };
