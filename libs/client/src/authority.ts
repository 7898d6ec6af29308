/** How the guard and the harness put their questions, so that the two cannot disagree. */
import { type Denial, RefusedError } from './errors.js';
import { misspeltIn } from './http/options.js';
import { toJson } from './json.js';
import type { CallOptions } from './requests.js';
import type { Sayso } from './sayso.js';
import { LIMITS } from './vendor/api-values.js';
import type { Check, CheckDetails, Decision, Delegation, Provenance, Requirement, SentFact } from './wire.js';

/**
 * In place of a resource, for a search that filters its results. It is a symbol because no JSON can spell
 * one: a `null` in a request's body or a model's arguments must not switch a check off.
 */
export const NO_RESOURCE: unique symbol = Symbol.for('@sayso/client/no-resource');

export interface SearchRequirement {
  verb: string;
  resource: typeof NO_RESOURCE;
}

export type Need = (Requirement | SearchRequirement) & {
  /** For a guard: what a person is shown and approves, by default the request's method, URL and body. A harness sends its tool's own. */
  arguments?: object;
};
export type Needs = Need | readonly Need[];

/** The resource that a row stands for. */
export type Place = string | (CheckDetails & { resource: string });

export type Judge = Pick<Sayso, 'check' | 'checkBatch' | 'checkDelegation'>;

export interface Party {
  readonly principal: string;
  readonly delegation?: Delegation;
  /** The principal is not known to be a person, and so gets none of the grants of group `*`. */
  readonly excludeEveryone?: boolean;
  /** They go with each check, such as the groups in a token. */
  readonly facts?: readonly SentFact[];
}

type Remarks = Pick<Decision, 'uncounted' | 'started' | 'approval'>;

export type Verdict = ({ allowed: true } & Remarks & Provenance) | { allowed: false; denial: Denial };

interface Asking extends CallOptions {
  recheck?: boolean;
  /** From `shownArguments`. A need's own are not sent as they are. */
  argumentsOf?: (need: Need) => Check['arguments'];
}

const CHECKS_PER_BATCH = LIMITS.checksPerBatch;
/** Below the server's limit by more than the envelope. */
const BYTES_PER_BATCH = 4_000_000;
const FRESH = { waitForFeed: true, maxStaleMs: 0 } as const;

/** Any other reason would deny every resource. */
const ABOUT_A_RESOURCE = new Set(['blocked', 'originator_not_entitled', 'outside_task']);
/** Nobody is asked about each row that an approval rule's condition picks out. */
const ABOUT_A_ROW = new Set([...ABOUT_A_RESOURCE, 'approval_required']);

export const isSearch = (need: Need): need is Need & SearchRequirement => need.resource === NO_RESOURCE;

const REQUIREMENT_FIELDS = [
  'verb',
  'resource',
  'parent',
  'properties',
  'context',
  'facts',
  'excludeEveryone',
  'arguments',
];
/** A requirement cannot set these, so that one that is spread from someone's input cannot say who asks, or how fresh. */
const OVERRULED_FIELDS = ['principal', 'delegation', 'recheck', 'waitForFeed', 'maxStaleMs'];

/** Says what is wrong if it has an unknown field: a misspelt `parent` would leave out that parent's blocks. */
export function strayFieldIn(requirement: object): string | undefined {
  const stray = Object.keys(requirement).find(
    (name) => !REQUIREMENT_FIELDS.includes(name) && !OVERRULED_FIELDS.includes(name),
  );
  return stray === undefined
    ? undefined
    : `${stray}: is not one of a requirement's fields, ${REQUIREMENT_FIELDS.join(', ')}`;
}

/** A place may be the row itself, with fields of its own. Says what is wrong if one of those passes for ours. */
export function misspeltFieldIn(place: object): string | undefined {
  const [given, meant] =
    misspeltIn(
      place,
      ['parent', 'properties'].filter((name) => !(name in place)),
    ) ?? [];
  return given === undefined
    ? undefined
    : `${given}: is not a field of a place; did you mean ${String(meant)}?`;
}

export type Metering = Pick<
  Delegation,
  'spend' | 'counted' | 'reserveAs' | 'reservation' | 'look' | 'silent'
>;

/** The party, with checks that spend under this key, that belong to a use that is counted already, or that only look. */
export function metered(
  { principal, delegation, excludeEveryone, facts }: Party,
  { spend, counted, reserveAs, reservation, look, silent }: Metering,
): Party {
  return {
    principal,
    excludeEveryone,
    facts,
    delegation: delegation && { ...delegation, spend, counted, reserveAs, reservation, look, silent },
  };
}

export function checkOf(party: Party, requirement: Requirement): Check {
  const { resource, parent, properties, context } = requirement;
  return { ...questionOf(party, requirement), resource, parent, properties, context };
}

/** Who asks for what, and how fresh the answer has to be. */
export function questionOf(
  party: Party,
  { verb, facts, excludeEveryone }: Pick<Requirement, 'verb' | 'facts' | 'excludeEveryone'>,
): Party & typeof FRESH & { verb: string } {
  return {
    principal: party.principal,
    verb,
    facts: party.facts ? party.facts.concat(facts ?? []) : facts,
    excludeEveryone: party.excludeEveryone || excludeEveryone,
    delegation: delegationFor(party, verb),
    ...FRESH,
  };
}

/** A batch repeats the delegation in each check, and only one of its scopes can matter there. */
function delegationFor({ delegation }: Party, verb: string): Delegation | undefined {
  return delegation && { ...delegation, scopes: delegation.scopes.includes(verb) ? [verb] : [] };
}

/** Allows only if every need is met. Those that name a resource are judged at one revision. */
export async function judge(
  sayso: Judge,
  party: Party | ((need: Need) => Party),
  needs: readonly Need[],
  { recheck, argumentsOf, ...options }: Asking = {},
): Promise<Verdict> {
  const partyFor = typeof party === 'function' ? party : () => party;
  const checks = needs.flatMap((need) =>
    isSearch(need) ? [] : { ...checkOf(partyFor(need), need), recheck, arguments: argumentsOf?.(need) },
  );
  const verdicts = await Promise.all([
    ...needs.filter(isSearch).map((need) =>
      judgeSearch(sayso, partyFor(need), need.verb, {
        ...options,
        recheck,
        arguments: argumentsOf?.(need),
      }),
    ),
    ...(checks.length > 0 ? [judgeTogether(sayso, checks, options)] : []),
  ]);
  return decisive(verdicts);
}

/**
 * A reason that holds everywhere, such as a missing scope, says more than one about a resource. The want of an approval
 * says least, so that nobody is asked to approve what would still be denied. Of allows, one that rests on an approval,
 * or has yet to be counted, stands for them all.
 */
function decisive(verdicts: readonly Verdict[]): Verdict {
  const weightOf = (verdict: Verdict): number => {
    if (verdict.allowed) return verdict.approval ? 2 : Number(verdict.uncounted ?? 0);
    const { reason, approval } = verdict.denial;
    if (reason === 'approval_required') return approval ? 4 + Number(approval.denied ?? 0) : 3;
    return ABOUT_A_RESOURCE.has(reason) ? 6 : 7;
  };
  // Throws if there is none, as nothing then allows.
  return verdicts.reduce((chosen, next) => (weightOf(next) > weightOf(chosen) ? next : chosen));
}

async function judgeTogether(sayso: Judge, checks: readonly Check[], options: CallOptions): Promise<Verdict> {
  const [first, second] = checks;
  // A check that is alone can share a request with those of other callers.
  if (first && !second) return verdictOf(first, await sayso.check(first, options));
  const allOrNothing =
    checks.some(({ delegation }) => delegation?.spend !== undefined || delegation?.look) || undefined;
  const { results, ...provenance } = await sayso.checkBatch(checks, { ...options, allOrNothing });
  return decisive(checks.map((check, index) => verdictOf(check, { ...results[index], ...provenance })));
}

export async function judgeSearch(
  sayso: Judge,
  party: Party,
  verb: string,
  { recheck, arguments: args, ...options }: CallOptions & Pick<Check, 'recheck' | 'arguments'>,
): Promise<Verdict> {
  const question = { principal: party.principal, verb, recheck, ...FRESH };
  const delegation = delegationFor(party, verb);
  if (delegation)
    return verdictOf(
      question,
      await sayso.checkDelegation({ ...question, delegation, arguments: args }, options),
    );
  // A check on any resource shows the reasons that come before those about it.
  const answer = await sayso.check({ ...question, resource: '*' }, options);
  return verdictOf(question, ABOUT_A_RESOURCE.has(answer.reason) ? { ...answer, allowed: true } : answer);
}

export function verdictOf(
  { principal, verb, resource }: Pick<Denial, 'principal' | 'verb' | 'resource'>,
  {
    allowed,
    reason = 'unanswered',
    revision,
    feedBypassed,
    message,
    uncounted,
    started,
    approval,
  }: Provenance & Remarks & Pick<Decision, 'message'> & { allowed?: boolean; reason?: string },
): Verdict {
  if (allowed) return { allowed, revision, feedBypassed, uncounted, started, approval };
  return {
    allowed: false,
    denial: { principal, verb, resource, reason, revision, detail: message, approval },
  };
}

/**
 * The rows that the party may see, in order; or a denial that is not about any one of them.
 * The search as a whole is one use of a budget, and must have been judged before.
 */
export async function sift<Row>(
  sayso: Judge,
  party: Party,
  verb: string,
  rows: readonly Row[],
  placeOf: (row: Row) => Place,
  options: CallOptions = {},
): Promise<Row[] | Denial> {
  const asker = metered(party, { counted: true });
  const distinct = new Map<string, Check>();
  const asked = rows.map((row) => {
    const place = placeOf(row);
    const requirement = typeof place === 'object' ? { ...place, verb } : { resource: place, verb };
    const fault = misspeltFieldIn(requirement);
    if (fault) throw new RefusedError('invalid_option', fault);
    const check = checkOf(asker, requirement);
    const key = toJson(
      [
        check.resource,
        check.parent,
        check.properties,
        check.context,
        (requirement as CheckDetails).facts,
        check.excludeEveryone,
      ],
      'invalid_request',
    );
    if (!distinct.has(key)) distinct.set(key, check);
    return distinct.get(key);
  });

  const allowed = new Set<Check | undefined>();
  for (const batch of inBatches(distinct.values())) {
    const { results, ...provenance } = await sayso.checkBatch(batch, options);
    for (const [index, check] of batch.entries()) {
      const verdict = verdictOf(check, { ...results[index], ...provenance });
      if (verdict.allowed) allowed.add(check);
      else if (!ABOUT_A_ROW.has(verdict.denial.reason)) return { ...verdict.denial, resource: undefined };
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
