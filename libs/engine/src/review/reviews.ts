import {
  formatMilliseconds,
  isAboutPast,
  LIMITS,
  quote,
  type ReviewPage,
  reviewQuerySchema,
  type ReviewRow,
  SaysoError,
  validate,
} from '#api';
import {
  type ApiKey,
  changesBetween,
  EVERYTHING,
  resourceKey,
  reviewOf,
  type ReviewStep,
  type View,
} from '#core';
import { AuditLog } from '../audit/audit-log.js';
import { pastViewOf } from '../past/past-view.js';
import type { Moment } from '../ports/past.js';
import { Cursors } from '../read/cursor.js';
import { Reads, type Scan } from '../read/reads.js';
import { LastUses } from './last-uses.js';

/** What a cursor holds, so that every page is of the first one's moments. */
interface Progress {
  readonly moment: Moment;
  readonly since?: Moment | undefined;
  readonly after?: string;
}

/** After this many, a page ends with what it has found, and a cursor. */
const CANDIDATES_PER_PAGE = 5000;

type Query = ReturnType<typeof reviewQuerySchema.parse>;

/** Access reviews: who holds what on and below a resource. */
export class Reviews {
  constructor(
    private readonly reads: Reads,
    private readonly audit: AuditLog,
    private readonly cursorKey: Buffer,
  ) {}

  async page(caller: ApiKey, input: unknown): Promise<ReviewPage> {
    const query = validate(reviewQuerySchema, input, 'invalid_request');
    const { under, at, atRevision, since, sinceRevision } = query;
    const cursors = new Cursors(this.cursorKey, 'cursor', [
      'review',
      under,
      at ?? atRevision ?? null,
      since ?? sinceRevision ?? null,
    ]);
    const saved = cursors.read(query.cursor);
    // Only the choice of the present moment depends on the feed.
    const freshness =
      saved !== undefined || isAboutPast(query) ? { waitForFeed: false } : { ...query, verb: '*' };
    const { value, feedBypassed } = await this.reads.scan(
      caller,
      this.reads.consistencyOf(freshness),
      async (scan) => {
        const progress = saved === undefined ? await begin(scan, query) : await resume(scan, saved);
        const { items, after } = await this.rowsOf(scan, query, progress);
        const { revision, time } = progress.moment;
        const cursor = cursors.write(after && JSON.stringify({ ...progress, after }));
        return { revision: String(revision), at: formatMilliseconds(time), items, cursor };
      },
    );
    return { ...value, feedBypassed };
  }

  private async rowsOf(
    scan: Scan,
    { under, limit }: Query,
    { moment, since, after }: Progress,
  ): Promise<{ items: ReviewRow[]; after?: string }> {
    const view = viewAt(scan, moment);
    const walk = reviewOf(view, under, after, moment.time);
    const steps: AsyncIterable<ReviewStep> = since
      ? changesBetween(reviewOf(viewAt(scan, since), under, after, since.time), walk)
      : walk;
    const uses = new LastUses(this.audit, view, moment.time);
    const items: ReviewRow[] = [];
    let examined = 0;
    for await (const step of steps) {
      for (const row of step.rows) items.push({ ...row, ...(await uses.of(row)) });
      examined += step.examined;
      if (
        items.length >= (limit ?? LIMITS.defaultListPage) ||
        examined + uses.examined >= CANDIDATES_PER_PAGE
      )
        return { items, after: step.position };
    }
    return { items };
  }
}

async function begin(scan: Scan, query: Query): Promise<Progress> {
  const { moments } = scan;
  const moment =
    (await moments.find({ field: 'at', time: query.at, revision: query.atRevision })) ?? moments.present;
  const since = await moments.find({ field: 'since', time: query.since, revision: query.sinceRevision });
  if (since && (since.revision - moment.revision || since.time - moment.time) > 0)
    throw new SaysoError('invalid_request', 'since: must not be after at');
  // A misspelt id would pass for a resource on which next to nobody holds anything.
  const key = resourceKey(query.under);
  if (key !== EVERYTHING && (await scan.view.facts.known([key])).length === 0)
    throw new SaysoError('not_found', `under: no event has named the resource ${quote(query.under)}`);
  return { moment, since };
}

/** Throws if history no longer has the review's moments. */
async function resume({ moments }: Scan, saved: string): Promise<Progress> {
  const progress = JSON.parse(saved) as Progress;
  for (const { revision } of [progress.since ?? [], progress.moment].flat())
    await moments.ofRevision('cursor', revision);
  return progress;
}

function viewAt({ view, session }: Scan, { revision }: Moment): View {
  return revision === session.head.revision ? view : pastViewOf(session, revision, view.pause);
}
