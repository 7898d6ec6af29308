import { LIMITS } from '#api';
import { LoadShedder } from '#engine';

const BYTES_PER_POOL = LIMITS.eventsBodyBytes;
const REFUSAL = 'this node holds too many bytes of requests; nothing was read, so send it again';

// One heap, so one set of pools. They go by size, so that no import keeps out a batch, and no batch a revocation.
const POOLS = [LIMITS.smallBodyBytes, LIMITS.batchBodyBytes, Infinity].map((upTo) => ({
  upTo,
  shedder: new LoadShedder(BYTES_PER_POOL, REFUSAL),
}));

/** The room for one request's body, from before it is read until its handler is done. */
export class Allowance {
  private shedder: LoadShedder | undefined;
  private bytes = 0;

  /** `party` is the id of its key. */
  constructor(readonly party: string) {}

  /** Makes room for a body of this size in all, or throws. */
  growTo(bytes: number): void {
    if (bytes <= this.bytes) return;
    this.release();
    const { shedder } = POOLS.find(({ upTo }) => bytes <= upTo) as (typeof POOLS)[number];
    shedder.enter(bytes, this.party);
    this.shedder = shedder;
    this.bytes = bytes;
  }

  release(): void {
    this.shedder?.leave(this.bytes, this.party);
    this.shedder = undefined;
    this.bytes = 0;
  }
}
