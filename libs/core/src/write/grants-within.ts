/**
 * The grants that a subtree ending has to be compared with: to be stamped after them, or to say that they outlast it.
 * Those are the ones in the subtree that are newer than it, and either side may be huge. So a search starts from the
 * side that is small. If neither is, it takes the newer grants to be in the subtree, which can only end more.
 */
import { LIMITS, type Stamp } from '#api';
import { type Fact, rootOf, SUBTREE_REVOCATION, type SubtreeEnding, type Update } from '../facts/fact.js';
import { EVERYTHING, type ResourceKey, type SubjectKey } from '../facts/keys.js';
import type { Draft } from './draft.js';
import { type GrantFilter, passes } from './searches.js';
import { loadedBelow, mayBeWithin } from './tree.js';

/** As many grants or resources as one ending looks at. */
const FEW = 1000;
const GRANTS_PER_SUBJECT = 20;

/** Stands for every subject. */
const ANY = '';

export interface Found {
  readonly grants: Fact<'grant'>[];
  /** If not, they are the newest of very many, and may lie anywhere. */
  readonly isExact: boolean;
}

class GrantSearch {
  /** By subject: from this stamp on, the draft has all its grants. */
  private readonly loadedSince = new Map<SubjectKey | typeof ANY, Stamp>();
  /** From this stamp on, the store is known to have too many. */
  private crowdedSince = -Infinity;

  constructor(private readonly draft: Draft) {}

  /** Loads for a whole batch what `within` would load for each ending. */
  async prepare(endings: readonly Update<SubtreeEnding>[], since: Stamp): Promise<void> {
    if (endings.length === 0 || (await this.loadAllSince(since))) return;
    const subjects = new Set(endings.flatMap((ending) => subjectOfEnding(ending) ?? []));
    const owners = [...subjects].filter((owner) => !this.isLoaded(owner, since));
    if (owners.length > 1 && (await this.load({ since, owners }, FEW + GRANTS_PER_SUBJECT * owners.length)))
      for (const owner of owners) this.loadedSince.set(owner, since);
  }

  async within(ending: Update<SubtreeEnding>, wanted: Omit<GrantFilter, 'owners'>): Promise<Found> {
    const { draft } = this;
    const [root, owner] = [rootOf(ending), subjectOfEnding(ending)];
    const filter = { ...wanted, owners: owner && [owner] };
    const isExact =
      this.isLoaded(owner ?? ANY, filter.since) ||
      (await this.loadAllSince(filter.since)) ||
      (await this.loadSubtree(root, owner, filter.since)) ||
      (await this.load(filter, FEW));
    const [index, key] = owner ? (['owner', owner] as const) : (['grant', ''] as const);
    const among = (facts: Iterable<Fact>): Fact<'grant'>[] =>
      [...facts].filter((fact) => passes(fact, filter));
    if (!isExact) {
      const newest = await draft.source.inSlots(await draft.source.newestGrants(filter, 1));
      return { grants: among([...newest, ...draft.loaded(index, key)]), isExact };
    }
    await draft.loadPlacesOfGrants();
    const resources = loadedBelow(draft, root, draft.countLoaded(index, key));
    const grants = resources
      ? [...resources].flatMap((target) => among(draft.loaded('target', target)))
      : among(draft.loaded(index, key)).filter(({ target }) => mayBeWithin(draft, target, root));
    return { grants, isExact };
  }

  private isLoaded(owner: SubjectKey | typeof ANY, since: Stamp): boolean {
    return [owner, ANY].some((key) => (this.loadedSince.get(key as typeof owner) ?? Infinity) <= since);
  }

  private async loadAllSince(since: Stamp): Promise<boolean> {
    if (this.isLoaded(ANY, since)) return true;
    if (since <= this.crowdedSince) return false;
    const isFew = await this.load({ since }, FEW);
    if (isFew) this.loadedSince.set(ANY, since);
    else this.crowdedSince = since;
    return isFew;
  }

  /** False, and nothing is loaded, if there are more than `limit`. */
  private async load(filter: GrantFilter, limit: number): Promise<boolean> {
    const slots = await this.draft.source.newestGrants(filter, limit + 1);
    if (slots.length <= limit) await this.draft.loadSlots(slots);
    return slots.length <= limit;
  }

  /** Loads the grants on all that may be in the subtree, if that is small. */
  private async loadSubtree(
    root: ResourceKey,
    owner: SubjectKey | undefined,
    since: Stamp,
  ): Promise<boolean> {
    const { draft } = this;
    if (root === EVERYTHING) return false;
    const found = new Set([root]);
    for (let level = [root], depth = 0; level.length > 0; depth++) {
      const stored = await draft.source.children(level, FEW + 1);
      if (stored.length > FEW || depth > LIMITS.treeDepth) return false;
      const drafted = level.flatMap((parent) =>
        [...draft.loaded('parent', parent)].map((link) => link.owner),
      );
      level = [...stored, ...drafted].filter((key) => !found.has(key) && found.add(key));
      if (found.size > FEW) return false;
    }
    if (owner) await draft.loadSlots([...found].map((target) => ({ owner, target })));
    else await draft.related('target', [...found], since);
    return true;
  }
}

function subjectOfEnding(ending: Update<SubtreeEnding>): SubjectKey | undefined {
  return ending.kind === SUBTREE_REVOCATION ? ending.owner : undefined;
}

const searches = new WeakMap<Draft, GrantSearch>();

export function grantSearchOf(draft: Draft): GrantSearch {
  const search = searches.get(draft) ?? new GrantSearch(draft);
  searches.set(draft, search);
  return search;
}
