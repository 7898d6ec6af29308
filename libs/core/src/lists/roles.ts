import { ALL, compareBytewise, type ListedRole, type RoleQuery } from '#api';
import { confinementOf } from '../facts/fact.js';
import { EVERYTHING, idOf, resourceKey, roleKey } from '../facts/keys.js';
import { isWithin, pathOf } from '../read/path.js';
import type { World } from '../read/records.js';
import { powersOf, type Role, roleOn } from '../read/roles.js';
import type { Tenant } from '../tenants/tenant.js';
import type { PresentView } from '../view.js';
import { batchesAfter, type Paging } from './page.js';
import { pageAt, type PageOf, pastAllOn, type Stretch, subtreeFrom } from './positions.js';

/** Stands for the place of a role of the policy's. It sorts before every position of a definition. */
const IN_POLICY = '\t';

/** The policy's roles by name, and then the customers' by their place and name. */
export function listRoles(
  view: PresentView,
  { tenant, ...asked }: RoleQuery & { tenant?: Tenant | undefined },
  { after = '', limit }: Paging,
): Promise<PageOf<ListedRole>> {
  const query =
    tenant && asked.resource == null ? { ...asked, under: asked.under ?? idOf(tenant.root) } : asked;
  const { resource, under, role: only } = query;
  return pageAt(view, candidatesOf(view, query, asked.under == null, after), limit, (world, position) => {
    const [place = '', key = ''] = position.split('\n');
    const name = idOf(key);
    if (name !== (only ?? name)) return undefined;
    if (place === IN_POLICY) return describe(world, { name });
    const top = place === '' ? EVERYTHING : resourceKey(place);
    const definition = world(roleKey(name)).definitions.get(top);
    if (!definition || world('policy').roles.has(name) || tenant?.sees(world, definition) === false)
      return undefined;
    const isAsked =
      resource == null
        ? isWithin(world, top, resourceKey(under ?? ALL))
        : roleOn(world, name, pathOf(world, resourceKey(resource)))?.definition === definition;
    const role = isAsked ? describe(world, { name, definition }) : undefined;
    return role && tenant && !tenant.has(world, top) ? { ...role, under: undefined } : role;
  });
}

async function* candidatesOf(
  view: PresentView,
  { resource, under, role }: RoleQuery,
  withPolicy: boolean,
  after: string,
): AsyncGenerator<Stretch> {
  const rest = (positions: string[]): string[][] => {
    const left = positions.filter((position) => compareBytewise(position, after) > 0);
    return left.length > 0 ? [left.sort(compareBytewise)] : [];
  };
  const start = after.startsWith(IN_POLICY) ? '' : after;
  const definedOn = (places?: readonly string[]): AsyncGenerator<string[]> =>
    batchesAfter(start, (last, limit) => view.index.definitions(places, { after: last, limit }));

  if (withPolicy) {
    const names = await view.read((world) => [...world('policy').roles.keys()]);
    yield* rest(names.map((name) => `${IN_POLICY}\n${roleKey(name)}`));
  }
  if (resource != null) {
    const above = await view.read((world) => [...pathOf(world, resourceKey(resource)).steps.keys()]);
    yield* definedOn(above.map((key) => confinementOf(idOf(key))));
  } else if (under != null && under !== ALL) {
    for await (const resources of subtreeFrom(
      view,
      resourceKey(under),
      resourceKey(start.split('\n', 1)[0] ?? ''),
    )) {
      const places = resources.map(idOf);
      yield* definedOn(places);
      yield pastAllOn(places.at(-1) as string);
    }
  } else if (role == null) {
    yield* definedOn();
  } else {
    const places = await view.read((world) => [...world(roleKey(role)).definitions.keys()]);
    yield* rest(places.map((key) => `${confinementOf(idOf(key))}\n${roleKey(role)}`));
  }
}

function describe(world: World, role: Role): ListedRole {
  const { name, definition } = role;
  const { verbs = [], includes = [] } = definition ?? world('policy').document.roles[name] ?? {};
  return {
    role: name,
    definedBy: definition ? 'customer' : 'policy',
    under: definition?.under && idOf(definition.under),
    verbs: [...verbs].map((entry) => (typeof entry === 'string' ? entry : entry.verb)),
    includes: [...includes],
    gives: [...powersOf(world, role).keys()].sort(compareBytewise),
  };
}
