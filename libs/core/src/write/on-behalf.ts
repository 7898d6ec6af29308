/** Whether a person may make a change: they administer its place, and it hands out nothing that they lack. */
import { type AdministeredType, ALL, formatMilliseconds, quote } from '#api';
import type { Condition, Verdict } from '../conditions/condition.js';
import type { Event } from '../events/parse.js';
import { type Fact, roleOf } from '../facts/fact.js';
import {
  EVERYONE,
  idOf,
  principalKey,
  type ResourceKey,
  resourceKey,
  roleKey,
  type SubjectKey,
} from '../facts/keys.js';
import type { Policy } from '../policy.js';
import { decide } from '../read/decide.js';
import { Evaluation } from '../read/evaluation.js';
import { subjectsOf } from '../read/groups.js';
import { isWithin, pathOf } from '../read/path.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { mayGive, powersOf, type Role, roleOn, rolesNamed, termsFor } from '../read/roles.js';
import { type Dependencies, exclusionsOf } from '../rules/dependencies.js';
import { partsOf, type Rule } from '../rules/rule.js';
import { keepEach, type Reader } from '../view.js';
import type { Draft } from './draft.js';

type Administered = Extract<Event, { type: AdministeredType }>;
type HandingOut = Extract<Event, { type: 'role.defined' | 'role.granted' | 'role.changed' }>;
type Asker = Pick<Question, 'principal' | 'pseudonymOf'>;
type Asking = Asker & Pick<Question, 'resource'>;

const FOR_GOOD = Number.MAX_SAFE_INTEGER;
const UNDECIDED: Verdict = { holds: false, failure: 'it may not hold' };

/** Why the event may not be sent on the person's behalf at `now`, if it may not. `read` has to see the draft. */
export async function refusalOnBehalf(
  draft: Draft,
  read: Reader['read'],
  asker: Asker,
  event: Event,
  now: number,
): Promise<string | undefined> {
  const barred = handsOut(event) ? await barredFrom(draft, read, asker, now) : [];
  return read((world) => refusalIn(world, asker, event, now, barred));
}

function handsOut(event: Event): event is HandingOut {
  const { type, data } = event;
  return type === 'role.defined' || type === 'role.granted' || (type === 'role.changed' && !data.revokeOnly);
}

/** The resources where a block or an exclusion may keep the person out. */
async function barredFrom(
  draft: Draft,
  read: Reader['read'],
  asker: Asker,
  now: number,
): Promise<ResourceKey[]> {
  const [subjects, exclusions] = await read(
    (world) =>
      [
        // What keeps everyone out is handed to nobody.
        [...subjectsOf(world, principalKey(asker.principal), now).keys()].filter((key) => key !== EVERYONE),
        exclusionsOf(world('policy'), world('relations')),
      ] as const,
  );
  return (await obstaclesOf(draft, read, subjects, exclusions)).map(({ target }) => target);
}

/** The subjects' blocks, and their grants of roles that may make an exclusion true. Some may have ended. */
export async function obstaclesOf(
  draft: Draft,
  read: Reader['read'],
  subjects: readonly SubjectKey[],
  { holdings }: Dependencies,
): Promise<Fact<'grant' | 'block'>[]> {
  // A customer's role of any name may include such a role, so no search by name would find them all.
  const all = holdings.length > 0 ? await draft.related('owner', subjects) : await draft.tiesOf(subjects, []);
  const held = all
    .filter((fact) => fact.kind === 'grant' || fact.kind === 'block')
    .filter(({ value }) => value !== null);
  const names =
    holdings.length > 0 ? held.flatMap((fact) => (fact.kind === 'grant' ? roleOf(fact) : [])) : [];
  const excluding = new Set(
    await keepEach({ read }, new Set(names), (world, name) => mayGive(world, name, holdings)),
  );
  return held.filter((fact) => fact.kind === 'block' || excluding.has(roleOf(fact)));
}

function refusalIn(
  world: World,
  asker: Asker,
  sent: Event,
  now: number,
  barred: readonly ResourceKey[],
): string | undefined {
  const verb = world('policy').document.administration?.[sent.type as AdministeredType];
  if (verb === undefined) return `the policy's "administration" names no verb for ${sent.type}`;
  const event = sent as Administered;
  const { data } = event;
  const asking = { ...asker, resource: 'resource' in data ? data.resource : (data.under ?? ALL) };
  const lacks = (needed: string, resource = asking.resource): boolean =>
    !decide(world, { ...asker, verb: needed, resource }, now).allowed;
  const [who, where] = [quote(asker.principal), quote(asking.resource)];

  if (lacks(verb)) return `${who} lacks ${quote(verb)} on ${where}`;
  if (
    event.type === 'role.defined' &&
    placesAbove(world, event.data.role, asking).some((place) => lacks(verb, place))
  )
    return `it would replace a role that is defined further up, where ${who} lacks ${quote(verb)}`;
  const restored =
    mayLiftExclusion(world, event, asking) && excludable(world('policy')).find((each) => lacks(each));
  if (restored) return `it may lift an exclusion from ${quote(restored)}, which ${who} lacks on ${where}`;

  const roles = handedOut(world, event, asking);
  if (typeof roles === 'string') return roles;
  const expiry = 'expiresAt' in data && data.expiresAt != null ? Date.parse(data.expiresAt) : FOR_GOOD;
  const lackedAt = (time: number): string | undefined =>
    roles.flatMap((role) => lackedOf(world, asking, role, time))[0];
  const lacked = lackedAt(now);
  if (lacked !== undefined) return `it hands out ${lacked}, which ${who} does not hold as widely on ${where}`;
  for (const place of barred) {
    const { intact, reach } = pathOf(world, place);
    if (!intact || !reach.has(resourceKey(asking.resource))) continue;
    const [below] = roles.flatMap((role) => lackedOf(world, { ...asker, resource: idOf(place) }, role, now));
    if (below !== undefined) return `it hands out ${below} on a part of ${where} that ${who} is kept from`;
  }
  const lapsing = lackedAt(Math.max(now, expiry - 1));
  if (lapsing === undefined) return undefined;
  const until = expiry === FOR_GOOD ? 'for good' : `until ${formatMilliseconds(expiry)}`;
  return `it hands out ${lapsing} ${until}, which is longer than ${who} holds that on ${where}`;
}

/** Those on or above the resource where the name is defined. */
function placesAbove(world: World, role: string, { resource }: Asking): string[] {
  const { definitions } = world(roleKey(role));
  return [...pathOf(world, resourceKey(resource)).steps.keys()]
    .filter((key) => definitions.has(key))
    .map(idOf);
}

/** Or else why that cannot be told: a name that means nothing today may be given any meaning later. */
function handedOut(world: World, event: Administered, { resource }: Asking): Role[] | string {
  if (!handsOut(event)) return [];
  const { type, data } = event;
  const on = resourceKey(resource);
  if (type === 'role.defined') {
    const { forCustomers, roles } = world('policy');
    const includes = data.includes ?? [];
    const unknown =
      data.verbs.find((verb) => !forCustomers.has(verb)) ?? includes.find((role) => !roles.has(role));
    if (unknown !== undefined) return `the policy has no ${quote(unknown)} for a customer's role`;
    return [
      { name: data.role, definition: { verbs: new Set(data.verbs), includes, under: on, definedAt: 0 } },
    ];
  }
  const here = roleOn(world, data.role, pathOf(world, on));
  if (!here) return `no role ${quote(data.role)} is defined on ${quote(resource)} or above it`;
  // A move can bring a later definition in below, and the grant then has that meaning there.
  const isLaterBelow = ({ definition }: Role): boolean =>
    definition?.under !== undefined &&
    definition.definedAt > (here.definition?.definedAt ?? Infinity) &&
    isWithin(world, definition.under, on);
  return [here, ...rolesNamed(world, data.role).filter(isLaterBelow)];
}

/**
 * What the role gives that the person does not hold at `time`. A condition that happens to hold for them here may not
 * further down, so it counts only towards a verb that the role gives on that same condition.
 */
function lackedOf(world: World, asking: Asking, role: Role, time: number): string[] {
  const given = (verb: string, only?: Condition): Question => ({
    ...asking,
    verb,
    assuming: (condition) => (condition === only ? { holds: true } : UNDECIDED),
  });
  const verbs = [...powersOf(world, role)].filter(([verb, terms]) =>
    (terms === 'always' ? [undefined] : terms).some(
      (only) => !decide(world, given(verb, only), time).allowed,
    ),
  );
  // A rule can give a verb to a role that does not list it.
  const policy = world('policy');
  const named = rulesOf(policy).flatMap((rule) =>
    rule.kind === 'role' && !policy.bans.roles.has(rule.name) && termsFor(world, role, rule) ? [rule] : [],
  );
  const roles = named.filter((rule) => !new Evaluation(world, given(rule.name), time).allows(rule));
  return [...verbs.map(([verb]) => quote(verb)), ...roles.map(({ name }) => `the role ${quote(name)}`)];
}

/** To end or shorten a grant gives access, if its role stands under a `but not`. */
function mayLiftExclusion(world: World, { type, data }: Administered, { resource }: Asking): boolean {
  const { holdings } = exclusionsOf(world('policy'), world('relations'));
  if (holdings.length === 0 || type === 'access.blocked') return false;
  if (type !== 'role.granted' && type !== 'role.revoked') return true;
  if (type === 'role.granted' && (data.startsAt ?? data.expiresAt ?? data.condition) == null) return false;
  const role = roleOn(world, data.role, pathOf(world, resourceKey(resource)));
  return !role || holdings.some((holding) => termsFor(world, role, holding));
}

/** The verbs that a `but not` can keep from someone. */
function excludable({ rules, requirements }: Policy): string[] {
  const excludes = (rule: Rule): boolean => partsOf(rule).some(({ kind }) => kind === 'but not');
  const isAny = [...requirements.values()].some(excludes);
  return [...rules].flatMap(([verb, rule]) => (isAny || excludes(rule) ? verb : []));
}

function rulesOf({ rules, requirements }: Policy): Rule[] {
  return [...rules.values(), ...requirements.values()].flatMap(partsOf);
}
