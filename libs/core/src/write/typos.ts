/** A removal of what was never there looks like a success, while what was meant goes on being allowed. */
import { ALL, isRevocation, quote } from '#api';
import type { Event } from '../events/parse.js';
import { labelOf, roleOf, type Update } from '../facts/fact.js';
import {
  groupKey,
  idOf,
  isRoleKey,
  principalKey,
  type RecordKey,
  resourceKey,
  roleKey,
} from '../facts/keys.js';
import type { Policy } from '../policy.js';
import { nearMatch, spellingsOf } from '../spelling.js';
import type { Draft } from './draft.js';

export interface Typo {
  readonly message: string;
  /** Whether it is more likely a slip than, say, an agent that no event has named yet. */
  readonly isLikely: boolean;
}

interface Name {
  readonly field: string;
  readonly key: RecordKey;
}

const FIELDS: Record<string, (id: string) => RecordKey> = {
  principal: principalKey,
  group: groupKey,
  subgroup: groupKey,
  role: roleKey,
  resource: resourceKey,
  workspace: resourceKey,
  to: resourceKey,
  parent: resourceKey,
  under: resourceKey,
};

/** The field that names what an event may be bringing into being. */
const INTRODUCED: Partial<Record<Event['type'], string>> = {
  'role.defined': 'role',
  'resource.upserted': 'resource',
  'principal.upserted': 'principal',
};

/** Other writes wait for each search, so one write makes no more than these. */
const SEARCHES = 5;

const proofreaders = new WeakMap<Draft, Proofreader>();

export function proofreaderOf(draft: Draft): Proofreader {
  const proofreader = proofreaders.get(draft) ?? new Proofreader(draft);
  proofreaders.set(draft, proofreader);
  return proofreader;
}

/** Tells which of the names in one write's events have never been seen. */
class Proofreader {
  private readonly isStored = new Map<RecordKey, boolean>();
  private searches = 0;

  constructor(private readonly draft: Draft) {}

  /** Looks up the names of many events in one go. */
  async prepare(events: readonly Event[]): Promise<void> {
    await this.lookUp(events.flatMap((event) => (needsProofreading(event) ? this.namesIn(event) : [])));
  }

  /** The event's surroundings have to be loaded. */
  async typosIn(event: Event, policy: Policy): Promise<Typo[]> {
    const names = this.namesIn(event).filter(({ key }) => !(isRoleKey(key) && policy.roles.has(idOf(key))));
    await this.lookUp(names);
    const typos = this.misnamedIn(event, policy);
    for (const { field, key } of names) {
      if (this.isStored.get(key) || this.isDrafted(key)) continue;
      const match = await this.nearMatchOf(key, policy);
      const hint = match === undefined ? '' : `; did you mean ${quote(match)}?`;
      typos.push({
        message: `data.${field}: Sayso has never seen ${quote(idOf(key))}${hint}`,
        isLikely: match !== undefined || isRoleKey(key),
      });
    }
    return typos;
  }

  /** The names that are no ids: those of a link, a label, and a subject's holders. */
  private misnamedIn({ type, data, updates: [update] }: Event, policy: Policy): Typo[] {
    if (type !== 'link.removed' && type !== 'role.revoked') return [];
    const met = this.draft.get(update as Update);
    if (met && !met.notes.unmatched) return [];
    const likely = (field: string, problem: string): Typo[] => [
      { message: `data.${field}: ${problem}`, isLikely: true },
    ];
    if (type === 'link.removed')
      return policy.links.has(data.link)
        ? []
        : likely('link', `the policy defines no link ${quote(data.link)}`);
    const others = this.draft
      .inSlot(update as Update, 'grant')
      .filter((grant) => roleOf(grant) === data.role && grant.value !== null);
    if (data.label != null && others.length > 0) {
      const labels = others
        .slice(0, 5)
        .map((grant) => labelOf(grant) ?? '')
        .map((label) => (label ? quote(label) : 'none'));
      return likely(
        'label',
        `no grant has the label ${quote(data.label)}; those that stand have ${labels.join(', ')}`,
      );
    }
    const isUnheld = data.holders && this.draft.countInSlot(update as Update, 'grant') === 0;
    return isUnheld ? likely('holders', 'nothing was ever granted to these holders on this resource') : [];
  }

  private namesIn({ type, data, updates: [update] }: Event): Name[] {
    // Most removals meet the very fact that they remove.
    const met = update && update.target !== '' && this.draft.get(update);
    if (met && !met.notes.unmatched) return [];
    return Object.entries(data as Record<string, unknown>).flatMap(([field, id]) =>
      Object.hasOwn(FIELDS, field) && typeof id === 'string' && id !== ALL && field !== INTRODUCED[type]
        ? { field, key: (FIELDS[field] as (typeof FIELDS)[string])(id) }
        : [],
    );
  }

  private async lookUp(names: readonly Name[]): Promise<void> {
    const keys = [...new Set(names.map(({ key }) => key))].filter((key) => !this.isStored.has(key));
    if (keys.length === 0) return;
    const known = new Set(await this.draft.source.known(keys));
    for (const key of keys) this.isStored.set(key, known.has(key));
  }

  private isDrafted(key: RecordKey): boolean {
    for (const index of ['owner', 'target', 'parent', 'role'] as const) {
      if (index === 'role' && !isRoleKey(key)) break;
      for (const fact of this.draft.loaded(index, index === 'role' ? idOf(key) : key))
        if (!fact.notes.unmatched) return true;
    }
    return false;
  }

  private async nearMatchOf(key: RecordKey, policy: Policy): Promise<string | undefined> {
    const id = idOf(key);
    const inPolicy = isRoleKey(key) ? nearMatch(id, policy.roles.keys()) : undefined;
    if (inPolicy !== undefined || this.searches++ >= SEARCHES) return inPolicy;
    const { source } = this.draft;
    const namespace = key.slice(0, -id.length);
    const near = await source.around(['', ...spellingsOf(id)].map((each) => (namespace + each) as RecordKey));
    const plausible = near.filter((each) => nearMatch(id, [idOf(each)]) !== undefined);
    return plausible.length > 0 ? nearMatch(id, (await source.known(plausible)).map(idOf)) : undefined;
  }
}

/** An export restates removals that have left no other trace. */
export function needsProofreading({ type, copied }: Event): boolean {
  return isRevocation(type) && type !== 'role.released' && copied !== 'export';
}
