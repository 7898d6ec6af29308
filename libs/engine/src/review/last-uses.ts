import { type AuditItem, formatMilliseconds, LIMITS, type ReviewRow } from '#api';
import { bearsOn, readEach, type View } from '#core';
import type { AuditLog } from '../audit/audit-log.js';
import { timeOfAuditId } from '../audit/ids.js';

/** Most uses are found among the latest few entries. */
const FIRST_PAGE = 50;

/** As much of one principal's allows as has been read, newest first. */
interface Trail {
  /** The latest use of each verb on each resource. */
  readonly uses: Map<string, AuditItem>;
  read: number;
  oldest?: string | undefined;
  cursor?: string | undefined;
  isWhole: boolean;
}

/** Finds in the audit log when an agent last used what a row holds, up to a moment. */
export class LastUses {
  /** How much work it has done, in entries. */
  examined = 0;
  private readonly trails = new Map<string, Trail>();

  constructor(
    private readonly audit: AuditLog,
    private readonly view: View,
    private readonly time: number,
  ) {}

  async of(row: ReviewRow): Promise<Pick<ReviewRow, 'lastUsed' | 'unusedSince'>> {
    const { principal } = row;
    if (principal === undefined || row.kind === 'block' || row.change === 'removed') return {};
    const trail: Trail = this.trails.get(principal) ?? { uses: new Map(), read: 0, isWhole: false };
    this.trails.set(principal, trail);
    for (let uses = [...trail.uses.values()]; ; uses = await this.extend(principal, trail)) {
      this.examined += uses.length;
      const [use] = await readEach(this.view, uses, (world, entry) => {
        const check = { verb: entry.verb, resource: entry.resource as string, parent: entry.basis?.parent };
        return bearsOn(world, row, check) ? [entry] : [];
      });
      if (use) return { lastUsed: { at: use.time, actor: use.actor as string, entry: use.id } };
      if (trail.isWhole) return {};
      if (trail.read >= LIMITS.reviewedUses) return { unusedSince: trail.oldest };
    }
  }

  /** Gives the uses that the trail did not have. */
  private async extend(principal: string, trail: Trail): Promise<AuditItem[]> {
    const limit = Math.min(
      trail.read === 0 ? FIRST_PAGE : LIMITS.auditPage,
      LIMITS.reviewedUses - trail.read,
    );
    await this.view.pause();
    const query = { principal, allowed: true, until: this.time + 1, limit, cursor: trail.cursor };
    const { items, cursor } = await this.audit.page(query);
    // A page that is short, and not the last, has gone through many denials.
    trail.read += limit;
    this.examined += cursor === undefined ? items.length : limit;
    Object.assign(trail, { cursor, isWhole: cursor === undefined });
    if (cursor !== undefined) trail.oldest = formatMilliseconds(timeOfAuditId(cursor));
    return items.filter((entry) => {
      const { actor, verb, resource, basis } = entry;
      const key = JSON.stringify([verb, resource, basis?.parent]);
      return (
        actor !== null &&
        resource !== null &&
        !basis?.look &&
        !trail.uses.has(key) &&
        trail.uses.set(key, entry)
      );
    });
  }
}
