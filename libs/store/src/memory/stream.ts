import {
  type AuditEntry,
  type AuditPlace,
  type Clock,
  type Decisions,
  type Delivery,
  resumeAfter,
  type StreamStore,
} from '#engine';

/** Each entry is a batch of its own, and has its position from the start. */
export class MemoryStream implements StreamStore {
  private readonly positions = new Map<string, number>();
  private readonly topics = new Map<string, Delivery & { holder: string; heldUntil: number }>();
  private prunings: AuditPlace[] = [];
  private counter = 0;

  constructor(
    private readonly entries: ReadonlyMap<string, AuditEntry>,
    private readonly clock: Clock,
  ) {}

  noteAppended(id: string): void {
    if (!this.positions.has(id)) this.positions.set(id, ++this.counter);
  }

  notePruned(id: string): void {
    const position = this.positions.get(id) as number;
    this.positions.delete(id);
    this.prunings = this.prunings.filter((each) => each.position > position);
    this.prunings.push({ position, id, pruning: ++this.counter });
  }

  async decisionsAfter(place: AuditPlace | undefined, limit: number): Promise<Decisions | undefined> {
    const start = resumeAfter(place, this.prunings);
    if (!start) return undefined;
    const unread = [...this.positions].filter(([, position]) => position > start.position);
    const steps = unread
      .slice(0, limit)
      .map(([id, position]) => ({ place: { ...start, position, id }, entry: this.entries.get(id) }));
    return { start, steps, more: unread.length > limit };
  }

  async lease(
    topic: string,
    holder: string,
    forMs: number,
    initial: Delivery,
  ): Promise<Delivery & { holder: string }> {
    const now = this.clock.now();
    const { heldUntil, ...state } = this.topics.get(topic) ?? { ...initial, holder, heldUntil: now };
    if (state.holder !== holder && heldUntil > now) return state;
    this.topics.set(topic, { ...state, holder, heldUntil: now + forMs });
    return { ...state, holder };
  }

  async saveDelivery(topic: string, holder: string, forMs: number, delivery: Delivery): Promise<boolean> {
    if (this.topics.get(topic)?.holder !== holder) return false;
    this.topics.set(topic, { ...delivery, holder, heldUntil: this.clock.now() + forMs });
    return true;
  }
}
