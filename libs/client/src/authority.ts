/** How the guard and the harness put their questions, so that the two cannot disagree. */
import type { Decision, Provenance } from './answers.js';
import { type Denial, RefusedError } from './errors.js';
import { toJson } from './json.js';
import type { CallOptions, Check, CheckDetails, Delegation, Requirement } from './requests.js';
import type { Sayso } from './sayso.js';

/**
 * In place of a resource, for a search that filters its results. It is a symbol because no JSON can spell
 * one: a `null` in a request's body or a model's arguments must not switch a check off.
 */
export const NO_RESOURCE: unique symbol = Symbol.for('@sayso/client/no-resource');

export interface SearchRequirement {
  verb: string;
  resource: typeof NO_RESOURCE;
}

export type Need = Requirement | SearchRequirement;
export type Needs = Need | readonly Need[];

/** The resource that a row stands for. */
export type Place = string | (CheckDetails & { resource: string });

export type Judge = Pick<Sayso, 'checkBatch' | 'checkDelegation'>;

export interface Party {
  readonly principal: string;
  readonly delegation?: Delegation;
}

export type Verdict = ({ allowed: true } & Provenance) | { allowed: false; denial: Denial };

const CHECKS_PER_BATCH = 1000;
/** Below the server's limit by more than the envelope. */
const BYTES_PER_BATCH = 4_000_000;
const FRESH = { waitForFeed: true, maxStaleMs: 0 } as const;

/** Any other reason would deny every resource. */
const ABOUT_A_RESOURCE = new Set(['granted', 'blocked', 'originator_not_entitled']);

export const isSearch = (need: Need): need is SearchRequirement => need.resource === NO_RESOURCE;

export function listOf(needs: Needs | undefined): Need[] {
  const list = [needs ?? []].flat();
  if (list.length > 0) return list;
  throw new RefusedError('invalid_request', 'requires: gave no requirement, so nothing allows the call');
}

/** Picks the fields, so that a requirement spread from someone's input cannot say who asks, or how fresh. */
export function checkOf(party: Party, { verb, resource, parent, properties, context }: Requirement): Check {
  const delegation = delegationFor(party, verb);
  return { principal: party.principal, verb, resource, parent, properties, context, delegation, ...FRESH };
}

/** A batch repeats the delegation in each check, and only one of its scopes can matter there. */
function delegationFor({ delegation }: Party, verb: string): Delegation | undefined {
  return delegation && { ...delegation, scopes: delegation.scopes.includes(verb) ? [verb] : [] };
}

/** Allows only if every need is met. Those that name a resource are judged at one revision. */
export async function judge(
  sayso: Judge,
  party: Party,
  needs: readonly Need[],
  options: CallOptions = {},
): Promise<Verdict> {
  const checks = needs.flatMap((need) => (isSearch(need) ? [] : checkOf(party, need)));
  const verdicts = await Promise.all([
    ...needs.filter(isSearch).map(({ verb }) => judgeSearch(sayso, party, verb, options)),
    ...(checks.length > 0 ? [judgeTogether(sayso, checks, options)] : []),
  ]);
  return verdicts.reduce((first, next) => (first.allowed ? next : first));
}

async function judgeTogether(sayso: Judge, checks: Check[], options: CallOptions): Promise<Verdict> {
  const { results, ...provenance } = await sayso.checkBatch(checks, options);
  const denial = checks.map((check, index) => denialOf(check, results[index], provenance)).find(Boolean);
  return denial ? { allowed: false, denial } : { allowed: true, ...provenance };
}

export async function judgeSearch(
  sayso: Judge,
  party: Party,
  verb: string,
  { recheck, ...options }: CallOptions & { recheck?: boolean },
): Promise<Verdict> {
  const { principal } = party;
  const delegation = delegationFor(party, verb);
  const { allowed, reason, ...provenance } = delegation
    ? await sayso.checkDelegation({ principal, verb, delegation, recheck, ...FRESH }, options)
    : await checkAnywhere(sayso, { principal, verb, recheck }, options);
  if (allowed || ABOUT_A_RESOURCE.has(reason)) return { allowed: true, ...provenance };
  return { allowed: false, denial: { principal, verb, reason, revision: provenance.revision } };
}

/** Without a delegation to ask about, any resource shows the reasons that come before those about it. */
async function checkAnywhere(
  sayso: Judge,
  question: Pick<Check, 'principal' | 'verb' | 'recheck'>,
  options: CallOptions,
): Promise<Decision & Provenance> {
  const { results, ...provenance } = await sayso.checkBatch(
    [{ ...question, resource: '*', ...FRESH }],
    options,
  );
  return { ...(results[0] ?? { allowed: false, reason: 'unanswered' }), ...provenance };
}

export function denialOf(
  { principal, verb, resource }: Check,
  decision: Decision | undefined,
  { revision }: Provenance,
): Denial | undefined {
  if (decision?.allowed) return undefined;
  return { principal, verb, resource, reason: decision?.reason ?? 'unanswered', revision };
}

/** The rows that the party may see, in order; or a denial that is not about any one of them. */
export async function sift<Row>(
  sayso: Judge,
  party: Party,
  verb: string,
  rows: readonly Row[],
  placeOf: (row: Row) => Place,
  options: CallOptions = {},
): Promise<Row[] | Denial> {
  const distinct = new Map<string, Check>();
  const asked = rows.map((row) => {
    const place = placeOf(row);
    const requirement = typeof place === 'object' ? { ...place, verb } : { resource: place, verb };
    const check = checkOf(party, requirement);
    const key = toJson([check.resource, check.parent, check.properties, check.context], 'invalid_request');
    if (!distinct.has(key)) distinct.set(key, check);
    return distinct.get(key);
  });

  const allowed = new Set<Check | undefined>();
  for (const batch of inBatches(distinct.values())) {
    const { results, ...provenance } = await sayso.checkBatch(batch, options);
    for (const [index, check] of batch.entries()) {
      const denial = denialOf(check, results[index], provenance);
      if (!denial) allowed.add(check);
      else if (!ABOUT_A_RESOURCE.has(denial.reason)) return { ...denial, resource: undefined };
    }
  }
  return rows.filter((_row, index) => allowed.has(asked[index]));
}

/** Cuts any number of checks to what one request may hold. */
export function* inBatches(checks: Iterable<Check>): Generator<Check[]> {
  let batch: Check[] = [];
  let bytes = 0;
  for (const check of checks) {
    const size = Buffer.byteLength(JSON.stringify(check));
    if (batch.length === CHECKS_PER_BATCH || (batch.length > 0 && bytes + size > BYTES_PER_BATCH)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(check);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}
