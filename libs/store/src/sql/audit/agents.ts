/**
 * Which agents have acted for whom. A row names one of the pair's allows in the audit log. To write it on each allow
 * would slow agents' checks, so a node does that once a minute, and the last use is found within a minute of the row.
 */
import { type RawBuilder, sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import { type AgentUse, type AuditEntry, timeOfAuditId } from '#engine';
import type { Dialect } from '../dialects/dialect.js';
import { searchAudit } from './search.js';

const NOTED_EVERY_MS = 60_000;
const PAIRS_REMEMBERED = 50_000;

export class AgentUses {
  private readonly notedAt = new LRUCache<string, number>({ max: PAIRS_REMEMBERED });

  constructor(private readonly dialect: Dialect) {}

  /** Has `write` commit the rows that these entries call for, together with the entries. */
  async noting(
    entries: readonly AuditEntry[],
    write: (statements: RawBuilder<unknown>[]) => Promise<void>,
  ): Promise<void> {
    const due = new Map<string, [principal: string, actor: string, entry: string]>();
    for (const { id, principal, actor, priorActors, reason } of entries) {
      for (const agent of actor !== null && reason === 'granted' ? [actor, ...priorActors] : []) {
        const pair = `${principal}\n${agent}`;
        if (timeOfAuditId(id) - (this.notedAt.get(pair) ?? -Infinity) >= NOTED_EVERY_MS)
          due.set(pair, [principal, agent, id]);
      }
    }
    if (due.size === 0) return write([]);
    const given = this.dialect.given({ principal: 'text', actor: 'text', entry: 'text' }, [...due.values()]);
    // In one order, two nodes cannot wait for each other.
    await write([
      sql`insert into agent_uses (principal, actor, entry) select * from ${given} where true order by principal, actor
          on conflict (principal, actor) do update set entry = excluded.entry where excluded.entry > agent_uses.entry`,
    ]);
    for (const [pair, [, , entry]] of due) this.notedAt.set(pair, timeOfAuditId(entry));
  }

  async of(principal: string, limit: number): Promise<AgentUse[]> {
    const rows = await this.dialect.reader
      .selectFrom('agent_uses')
      .select(['actor', 'entry'])
      .where('principal', '=', principal)
      .orderBy('entry', 'desc')
      .limit(limit)
      .execute();
    const uses: AgentUse[] = [];
    for (const { actor, entry } of rows) {
      const since = timeOfAuditId(entry);
      const query = { principal, actor, allowed: true, since, until: since + NOTED_EVERY_MS, limit: 1 };
      const { entries } = await searchAudit(this.dialect, query);
      uses.push({ actor, at: timeOfAuditId(entries[0]?.id ?? entry) });
    }
    return uses.sort((left, right) => right.at - left.at);
  }
}
