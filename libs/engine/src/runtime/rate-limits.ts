import { SaysoError } from '#api';
import type { ApiKey } from '#core';

interface Bucket {
  tokens: number;
  /** A `performance.now()`. */
  filledAt: number;
}

/** A token bucket for each key that has a `rateLimit`. It holds one second's worth. */
export class RateLimits {
  private readonly buckets = new Map<string, Bucket>();

  /** Counts a request, or refuses it. */
  admit({ id, rateLimit }: ApiKey): void {
    if (rateLimit === undefined) return;
    const bucket = this.bucketOf(id, rateLimit);
    if (bucket.tokens < 1) {
      throw new SaysoError('rate_limited', `the key is over its limit of ${rateLimit} a second`, {
        retryAfter: Math.ceil((1 - bucket.tokens) / rateLimit),
      });
    }
    bucket.tokens--;
  }

  /** For the rest of a batch. It is never refused for its size, so the requests after it wait. */
  charge({ id, rateLimit }: ApiKey, count: number): void {
    if (rateLimit !== undefined) this.bucketOf(id, rateLimit).tokens -= count;
  }

  private bucketOf(id: string, rate: number): Bucket {
    const now = performance.now();
    const { tokens = rate, filledAt = now } = this.buckets.get(id) ?? {};
    const bucket = { tokens: Math.min(tokens + ((now - filledAt) * rate) / 1000, rate), filledAt: now };
    this.buckets.set(id, bucket);
    return bucket;
  }
}
