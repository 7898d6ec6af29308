import type { Provenance } from '#api';
import type { ApiKey } from '#core';
import { AuditLog } from '../audit/audit-log.js';
import type { Grounds } from '../audit/grounds.js';
import { Budgets, type Settled } from '../budgets/budgets.js';
import type { Tentative } from '../budgets/draw.js';
import type { Drawing } from '../budgets/plan.js';
import { Runs } from '../runs.js';

/** A check as far as the facts decide it. */
export interface Judged {
  readonly verdict: Tentative;
  /** Given if it is audited. */
  readonly grounds: Grounds | undefined;
}

/** If not, its verdict is the answer. */
export const needsSettling = ({ verdict, grounds }: Judged): boolean =>
  (grounds ?? verdict.draw ?? verdict.firstUse) !== undefined;

/** What has to be written between a decision and its answer. */
export class Settlement {
  constructor(
    private readonly budgets: Budgets,
    private readonly runs: Runs,
    private readonly audit: AuditLog,
  ) {}

  /** For the checks of one request. With an `ending`, the results stop at the first whose `allowed` is that. */
  async settle(
    caller: Pick<ApiKey, 'id'>,
    judged: readonly Judged[],
    provenance: Provenance,
    drawing?: Drawing,
  ): Promise<Settled[]> {
    const verdicts = judged.map(({ verdict }) => verdict);
    // 1. A verb with a budget needs a unit, and one with an approval rule needs a person's yes to this call.
    const settled = verdicts.some(({ draw }) => draw)
      ? await this.budgets.settle(caller, verdicts, drawing)
      : verdicts;
    const last = settled.findIndex(({ allowed }) => allowed === drawing?.ending);
    const results = last === -1 ? settled : settled.slice(0, last + 1);

    // 2. If a rule asks for approval after this verb, every node knows of the use before the agent does.
    const uses = verdicts.map(({ firstUse }, index) => (results[index]?.allowed ? firstUse : undefined));
    if (uses.some(Boolean))
      await this.runs.recordUses(
        caller,
        uses.filter((use) => use !== undefined),
      );

    // 3. An agent's allow is given only once the audit log has it.
    const audited: [Grounds, Settled][] = [];
    for (const [index, result] of results.entries()) {
      const grounds = judged[index]?.grounds;
      if (grounds) audited.push([grounds, result]);
    }
    await this.audit.record(audited, provenance);
    return results;
  }
}
