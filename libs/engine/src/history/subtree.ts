import { branchesDownstreamOf, EVERYTHING, groupBy, type ResourceKey, resourceKey, type View } from '#core';
import type { Past } from '../ports/past.js';
import { lineageIn } from '../past/past-view.js';

/** A larger one has so much of history that to go through all of that is no slower. */
const SMALL = 5000;

/** A resource, and all that has been below it at any time that history covers. */
export class Subtree {
  private readonly verdicts = new Map<ResourceKey, boolean>();

  constructor(
    private readonly past: Past,
    private readonly root: ResourceKey,
  ) {}

  /** Its resources and perhaps some others, or undefined if they are many. */
  async resources(pause: View['pause']): Promise<ResourceKey[] | undefined> {
    const index = this.past.indexSince(0);
    const branches =
      this.root !== EVERYTHING &&
      (await branchesDownstreamOf({ index, pause }, [this.root], new Set(), SMALL));
    if (!branches) return undefined;
    const range = { type: undefined, after: resourceKey(''), limit: SMALL };
    const found = [
      this.root,
      ...(await index.children(branches, range)),
      ...(await index.dependents(branches, [], range)),
    ];
    return found.length > SMALL ? undefined : found;
  }

  /** Gives a test that can be asked about these resources. */
  async testFor(resources: readonly ResourceKey[]): Promise<(resource: ResourceKey) => boolean> {
    const { past, root, verdicts } = this;
    if (root === EVERYTHING) return () => true;
    const unknown = resources.filter((key) => !verdicts.has(key));
    const links = (await lineageIn(past.versions(0, Number.MAX_SAFE_INTEGER), unknown)).filter(
      ({ kind }) => kind === 'parent',
    );
    const children = groupBy(links, ({ value }) => value ?? '');
    const below = new Set([root]);
    for (const key of below) for (const { owner } of children.get(key) ?? []) below.add(owner as ResourceKey);
    for (const key of unknown) verdicts.set(key, below.has(key));
    return (resource) => verdicts.get(resource) === true;
  }
}
