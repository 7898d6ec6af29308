import { formatMilliseconds, implausibility, type Instant, SaysoError, stampOf } from '#api';
import type { Moment, Past } from '../ports/past.js';
import type { ReadSession } from '../ports/sessions.js';

/** A moment as a request names it. `field` is the name of its time there, and the start of that of its revision. */
export interface When {
  readonly field: string;
  readonly time?: Instant | null | undefined;
  readonly revision?: string | null | undefined;
}

/** Finds moments in what one snapshot has of the past. */
export class Moments {
  private readonly past: Past;
  readonly present: Moment;

  /** Nothing from before `horizon` is told, even while it waits to be pruned. Both times are in milliseconds. */
  constructor(
    { past, head }: ReadSession,
    now: number,
    private readonly horizon: number,
  ) {
    this.past = past;
    this.present = { revision: head.revision, time: now };
  }

  async earliest(): Promise<Moment> {
    const last = await this.past.commitAt('time', this.horizon);
    const { revision, time } = last ?? (await this.past.earliest());
    return { revision, time: Math.max(time, this.horizon) };
  }

  /** Undefined if the request names none. */
  async find({ field, time, revision }: When): Promise<Moment | undefined> {
    if (time && revision != null)
      throw new SaysoError('invalid_request', `${field}: cannot go with ${field}Revision`);
    if (time) return this.ofTime(field, time);
    return revision == null ? undefined : this.ofRevision(`${field}Revision`, Number(revision));
  }

  /** At the time of its commit. */
  async ofRevision(field: string, revision: number): Promise<Moment> {
    const latest = this.present.revision;
    if (revision > latest)
      throw new SaysoError('invalid_request', `${field}: the latest revision is ${latest}`);
    const commit = await this.past.commitAt('revision', revision);
    if (!commit || (commit.time < this.horizon && revision < (await this.earliest()).revision))
      throw await this.tooEarly(field);
    if (commit.revision === revision) return commit;
    throw new SaysoError(
      'revision_gone',
      `${field}: revision ${revision} was lost when the store was restored`,
    );
  }

  private async ofTime(field: string, instant: Instant): Promise<Moment> {
    const { present } = this;
    const problem = instant.milliseconds > present.time && implausibility(instant, stampOf(present.time));
    if (problem) throw new SaysoError('invalid_request', `${field}: ${problem}`);
    // The caller's clock may be a little ahead of this one.
    if (instant.milliseconds >= present.time) return present;
    const time = instant.milliseconds;
    const commit = time < this.horizon ? undefined : await this.past.commitAt('time', time);
    if (commit) return { revision: commit.revision, time };
    throw await this.tooEarly(field);
  }

  private async tooEarly(field: string): Promise<SaysoError> {
    const { revision, time } = await this.earliest();
    const problem = `history goes back only to ${formatMilliseconds(time)}, at revision ${revision}`;
    return new SaysoError('revision_gone', `${field}: ${problem}`);
  }
}
