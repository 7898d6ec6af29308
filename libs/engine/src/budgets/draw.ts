/** What a decision still needs from the ledger: a unit of a budget, or a person's approval of that very call. */
import { canonicalJson, type JsonObject } from '#api';
import {
  type Account,
  accountOf,
  type Budget,
  type Decision,
  type Delegation,
  type Intent,
  isFirstTrackedUse,
  type Question,
  runKey,
  type World,
} from '#core';
import { accountIdOf, digestOf } from './balance.js';

export type Asked = Intent & Partial<Question> & { readonly arguments?: JsonObject | null };

export interface Draw
  extends Account, Pick<Delegation, 'spend' | 'reserveAs' | 'reservation' | 'run' | 'look' | 'silent'> {
  readonly resource?: string;
  /** Why a rule asks for approval. No unit will do then. */
  readonly cause?: string | undefined;
  readonly check: Asked;
}

export interface Use {
  readonly run: string;
  readonly verb: string;
}

/** A decision by the facts alone. With a `draw`, the ledger has the last word. */
export type Tentative = Decision & {
  readonly draw?: Draw;
  /** What has to be recorded before an allow is given. */
  readonly firstUse?: Use;
  readonly started?: true;
};

const NO_BUDGET: Budget = { max: 0, per: '0s', windowMs: 0 };

export function tentative(world: World, check: Asked, decision: Decision): Tentative {
  const { principal, verb, resource, delegation } = check;
  if (!delegation) return decision;
  // A row of a search is only left out: nobody is asked about each.
  const isAsking = decision.reason === 'approval_required' && !delegation.counted;
  if (!decision.allowed && !isAsking) return decision;
  const { actor, budgetOf, spend, reserveAs, reservation, run, look, silent } = delegation;
  const firstUse = run != null && isFirstTrackedUse(world, check) ? { run, verb } : undefined;
  const started = (look && run != null && world(runKey(run)).principal !== undefined) || undefined;
  const account = isAsking
    ? { principal, actor: budgetOf ?? actor, verb, budget: NO_BUDGET }
    : accountOf(world, check);
  if (!account) return (firstUse ?? started) ? { ...decision, firstUse, started } : decision;
  const metering = { spend, reserveAs, reservation, run, silent, look: look ?? check.recheck };
  return {
    ...decision,
    firstUse,
    started,
    draw: { ...account, ...metering, resource, cause: decision.message, check },
  };
}

/** What the person is shown, as JSON. Without `arguments`, it is all that a condition could have read of the call. */
export function argumentsOf({ check }: Draw): string {
  return canonicalJson(
    check.arguments ?? { context: check.context ?? undefined, properties: check.properties ?? undefined },
  );
}

/** The call as far as a service that the agent passes it to can tell. */
export function outlineOf(draw: Draw): string {
  return digestOf(accountIdOf(draw), draw.run, draw.resource);
}

export function digestOfCall(draw: Draw): string {
  return digestOf(outlineOf(draw), draw.check.delegation?.actor, draw.check.parent, argumentsOf(draw));
}
