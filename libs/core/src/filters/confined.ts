import { SaysoError } from '#api';
import { idOf, type ResourceKey } from '../facts/keys.js';
import type { World } from '../read/records.js';
import type { Tenant } from '../tenants/tenant.js';
import { readEach, type Reader } from '../view.js';
import { covers, type Exception, type Outcomes } from './clauses.js';
import { FALSE, implies } from './formula.js';

/** The outcomes under these parents alone. If one of the rest would stop a row, so does any that is not named. */
export function underOnly(own: ReadonlySet<ResourceKey>, outcomes: Outcomes): Outcomes {
  const { underEach, underOthers, underNone } = outcomes;
  const isStopped = underEach.some(
    ([parents, formula]) => !implies(underOthers, formula) && !parents.every((parent) => own.has(parent)),
  );
  return {
    underEach: underEach
      .map(([parents, formula]) => [parents.filter((parent) => own.has(parent)), formula] as const)
      .filter(([parents]) => parents.length > 0),
    underOthers: isStopped ? FALSE : underOthers,
    underNone,
  };
}

/** The exceptions that a tenant may be told of: its own, and those that were under its parents before. */
export function exceptionsFor(
  view: Reader,
  tenant: Tenant,
  usual: Outcomes,
  exceptions: readonly Exception[],
  formerlyOwn: ReadonlySet<ResourceKey>,
): Promise<Exception[]> {
  return readEach(view, exceptions, (world, { rows, outcomes }) => {
    const own = new Set(rows.filter((row) => formerlyOwn.has(row) || tenant.has(world, row)));
    if (!rows.every((row) => own.has(row) || isAnothers(world, row)) && !covers(outcomes, usual)) {
      throw new SaysoError(
        'forbidden',
        "the principal is kept from a row that is not registered and has no key's idPrefix, so it may be this tenant's and cannot be named",
      );
    }
    return own.size > 0 ? [{ rows: [...own], outcomes }] : [];
  });
}

function isAnothers(world: World, row: ResourceKey): boolean {
  if (world(row).registered) return true;
  const id = idOf(row);
  for (const { idPrefix } of world('keyring').values())
    if (idPrefix !== undefined && id.startsWith(idPrefix)) return true;
  return false;
}
