import type { z } from 'zod';
import {
  ANYONE,
  compareBytewise,
  decide,
  decideIntent,
  describeFlaw,
  flawOf,
  idOf,
  isFlaw,
  LIMITS,
  pathFor,
  principalKey,
  type Question,
  resourceKey,
  SaysoError,
  validate,
} from '#core';
import { Cursors } from '../lists/cursor.js';
import {
  type PageAnswer,
  principalListSchema,
  resourceListSchema,
  verbListSchema,
} from '../lists/schemas.js';
import { asOf } from '../reads/delegation.js';
import type { MemoryChanges } from './changes.js';
import type { MemoryLedger } from './ledger.js';

/** No secret, since these cursors name only ids that their page lists. */
const CURSOR_KEY = Buffer.alloc(32);

interface Paged {
  readonly limit?: number | null;
  readonly cursor?: string | null;
}

const doesNotStand = (
  reason: ConstructorParameters<typeof SaysoError>[0],
  { delegation }: Pick<Question, 'delegation'>,
): SaysoError => new SaysoError(reason, describeFlaw(reason, delegation));

/** Without indexes: every id is checked. */
export class MemoryLists {
  constructor(
    private readonly changes: MemoryChanges,
    private readonly ledger: MemoryLedger,
    private readonly now: () => number,
  ) {}

  resources(input: unknown): PageAnswer {
    const { world } = this.changes.store;
    const { type, under, ...query } = this.read(resourceListSchema, input);
    const { reason } = decideIntent(world, query);
    if (isFlaw(reason)) throw doesNotStand(reason, query);
    if (reason === 'granted' && this.ledger.isUsedUp(query)) throw doesNotStand('approval_required', query);
    return this.page(query, this.idsOf('resource:'), (resource) => {
      const record = world(resourceKey(resource));
      const isWithin = under == null || pathFor(world, { resource }).steps.has(resourceKey(under));
      return (
        record.registered &&
        (type ?? record.type) === record.type &&
        isWithin &&
        this.allows({ ...query, resource })
      );
    });
  }

  principals(input: unknown): PageAnswer {
    const { world } = this.changes.store;
    const query = this.read(principalListSchema, input);
    const { reason } = decideIntent(world, { ...query, principal: ANYONE });
    if (isFlaw(reason)) throw doesNotStand(reason, query);
    const page = this.page(query, this.idsOf('principal:'), (principal) =>
      this.allows({ ...query, principal }),
    );
    return {
      ...page,
      everyone: decide(world, { ...query, principal: ANYONE }, this.now()).allowed || undefined,
    };
  }

  verbs(input: unknown): PageAnswer {
    const { world, policy } = this.changes.store;
    const query = this.read(verbListSchema, input);
    const flaw =
      query.delegation && flawOf(world, query.delegation, world(principalKey(query.principal)), undefined);
    if (flaw) throw doesNotStand(flaw, query);
    return this.page(query, [...policy.verbs], (verb) => this.allows({ ...query, verb }));
  }

  private read<Query>(schema: z.ZodType<Query>, input: unknown): Query {
    return asOf(this.now(), () => validate(schema, input, 'invalid_request'));
  }

  private allows(question: Question): boolean {
    return decide(this.changes.store.world, question, this.now()).allowed && !this.ledger.isUsedUp(question);
  }

  private idsOf(namespace: string): string[] {
    const owners = this.changes.store.stored.filter(({ value }) => value !== null).map(({ owner }) => owner);
    return [...new Set(owners)].filter((owner) => owner.startsWith(namespace)).map(idOf);
  }

  private page(
    { limit, cursor }: Paged,
    ids: readonly string[],
    isListed: (id: string) => boolean,
  ): PageAnswer {
    const cursors = new Cursors(CURSOR_KEY, 'cursor', []);
    const after = cursors.read(cursor) ?? '';
    const all = ids.filter((id) => compareBytewise(id, after) > 0 && isListed(id)).sort(compareBytewise);
    const items = all.slice(0, limit ?? LIMITS.defaultListPage);
    return {
      revision: this.changes.revision,
      items,
      cursor: cursors.write(items.length < all.length ? items.at(-1) : undefined),
    };
  }
}
