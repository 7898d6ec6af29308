import { type Described, propertiesOf } from '../conditions/variables.js';
import { idOf, type ResourceKey } from '../facts/keys.js';
import type { Policy } from '../policy.js';
import { type Both, onBoth } from './worlds.js';

/** Stands for all the resources that no condition can tell apart, before the change or after it. */
export interface Kind {
  readonly example: Both<Described>;
  /** Whether the change alters what conditions read of them. */
  readonly changes: boolean;
}

interface Stored {
  readonly type: string | null | undefined;
  readonly properties: string | null | undefined;
}

export class Kinds {
  private readonly fields: readonly (readonly string[])[];
  private readonly known = new Map<string, Kind>();

  constructor(policies: Both<Policy>) {
    const reads = policies.flatMap(({ conditions }) => conditions.flatMap((condition) => condition.reads));
    this.fields = [...new Map(reads.map((path) => [path.join('.'), path])).values()];
  }

  get needsProperties(): boolean {
    return this.fields.some(([field]) => field !== 'id' && field !== 'type');
  }

  of(key: ResourceKey, stored: Both<Stored>): Kind {
    const describe = ({ type, properties }: Stored): Described => ({
      id: idOf(key),
      type: type ?? undefined,
      properties: propertiesOf(properties ?? undefined),
    });
    const before = this.traitsOf(key, stored[0]);
    const after = stored[1] === stored[0] ? before : this.traitsOf(key, stored[1]);
    const traits = `${before}\n${after}`;
    const kind = this.known.get(traits) ?? { example: onBoth(stored, describe), changes: before !== after };
    this.known.set(traits, kind);
    return kind;
  }

  /** All that conditions read of it. */
  traitsOf(key: ResourceKey, { type, properties }: Stored): string {
    let parsed: Record<string, unknown> | undefined;
    const traits = this.fields.map(([field, name]) => {
      if (field === 'id') return key;
      if (field === 'type') return type;
      if (name === undefined) return field === 'properties' ? properties : [key, type, properties];
      parsed ??= JSON.parse(properties ?? '{}') as Record<string, unknown>;
      return Object.hasOwn(parsed, name) ? [parsed[name]] : [];
    });
    return JSON.stringify(traits);
  }
}
