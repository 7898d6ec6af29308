import { PARENT } from '#api';
import {
  groupBy,
  idOf,
  pointsToResource,
  type ResourceKey,
  resourceKey,
  type Tenant,
  type World,
} from '#core';
import { lineageIn } from './past-view.js';
import type { FactVersion, Past } from '../ports/past.js';

/** An event, as history and watches have it. */
export interface Told {
  readonly type: string;
  readonly data: Record<string, unknown>;
}

/** Every parent that some resources and their ancestors have had, by the resource. */
export type Lineage = ReadonlyMap<string, readonly FactVersion[]>;

const OF_GROUPS = ['member.added', 'member.removed', 'group.deleted'];
const OF_PLACES = /^(role|resource|workspace|link|grants|inheritance|access)\./;
const MOVES = ['resource.upserted', 'resource.deleted', 'workspace.migrated'];

/** The one that the event is about comes first. A link may point to a person, so `to` is left to `otherEndOf`. */
function resourcesIn({ type, data }: Told): ResourceKey[] {
  if (!OF_PLACES.test(type)) return [];
  const named = [
    data.resource ?? data.workspace,
    data.under,
    data.parent,
    (data.holders as Told['data'] | undefined)?.resource,
  ];
  return named.flatMap((id) => (typeof id === 'string' ? resourceKey(id) : []));
}

const otherEndOf = ({ data }: Told): ResourceKey[] =>
  typeof data.to === 'string' ? [resourceKey(data.to)] : [];

export async function lineageOf(past: Past, events: readonly Told[]): Promise<Lineage> {
  const resources = events.flatMap((event) => [...resourcesIn(event), ...otherEndOf(event)]);
  const facts = (await lineageIn(past.versions(0, Number.MAX_SAFE_INTEGER), resources)) as FactVersion[];
  return groupBy(
    facts.filter(({ kind }) => kind === 'parent'),
    ({ owner }) => owner,
  );
}

/**
 * Which changes a tenant may hear of. A resource has to have been its own at the time, so a workspace that migrates in
 * brings no history, and must not be someone else's now, so one that migrates out takes its history along.
 */
export class TenantChanges {
  constructor(
    private readonly tenant: Tenant,
    private readonly lineage: Lineage,
  ) {}

  /** The event, with no more than the tenant may see of it. `world` is the present. */
  shown<Event extends Told>(world: World, event: Event, revision: number): Event | undefined {
    const { tenant } = this;
    const { type, data } = event;
    if (OF_GROUPS.includes(type)) return tenant.names(String(data.group)) ? event : undefined;
    if (type.startsWith('run.'))
      return tenant.names(String(data.run)) ? { ...event, data: { ...data, limits: undefined } } : undefined;
    const [subject, ...others] = resourcesIn(event);
    if (!subject) return undefined;
    const isMove = MOVES.includes(type) || data.link === PARENT;
    if (isMove && this.had(subject, revision - 1) && !this.had(subject, revision)) {
      // That it has left is the last that the tenant hears of it, and not where to, or why.
      const { resource, workspace, link } = data;
      return {
        ...event,
        data: { resource, workspace, link },
        ...(type !== 'resource.deleted' && { by: undefined, reason: undefined }),
      };
    }
    // What is committed with a migration in is mostly the last tenant's clearing up.
    const wasPlaced = this.linksOf(subject, revision - 1).some(({ value }) => value);
    if (!isMove && wasPlaced && !this.had(subject, revision - 1)) return undefined;
    const isLinkToPerson = typeof data.link === 'string' && !pointsToResource(world, data.link);
    const wereOwn = [subject, ...others, ...(isLinkToPerson ? [] : otherEndOf(event))].every((key) =>
      this.had(key, revision),
    );
    return wereOwn && (tenant.has(world, subject) || world(subject).deleted) ? event : undefined;
  }

  private linksOf(key: string, revision: number): FactVersion[] {
    return (this.lineage.get(key) ?? []).filter(
      (link) => link.revision <= revision && revision < (link.until ?? Infinity),
    );
  }

  private had(resource: ResourceKey, revision: number): boolean {
    if (this.linksOf(resource, revision).length === 0 && this.tenant.names(idOf(resource))) return true;
    const above = new Set<string>([resource]);
    for (const key of above) {
      const links = this.linksOf(key, revision);
      const isRemoved = (link: FactVersion): boolean =>
        links.some(
          ({ qualifier, value, stamp }) => qualifier === link.value && value === null && stamp >= link.stamp,
        );
      for (const link of links) if (link.value && !isRemoved(link)) above.add(link.value);
    }
    return above.has(this.tenant.root);
  }
}
