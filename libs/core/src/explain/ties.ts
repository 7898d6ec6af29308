import type { Fact } from '../facts/fact.js';
import { EVERYONE, idOf, type PrincipalKey, type SubjectKey } from '../facts/keys.js';
import type { Draft } from '../write/draft.js';
import { loadSurroundings } from '../write/endings.js';
import { type MembershipStep, type Obstacle, witnessOf } from './explanation.js';
import { expiryOf, lapseOf } from './lapses.js';

/** How the principal comes to be in a group, or nearly. */
export interface Tie {
  readonly subject: SubjectKey;
  /** The tie to the group's member. The principal's own has none. */
  readonly below?: Tie;
  readonly membership?: Fact;
  /** Why one membership on the way no longer holds. */
  readonly lapse?: Obstacle | undefined;
}

/** Shortest first. Afterwards the draft holds every fact of each subject. */
export async function tiesOf(
  draft: Draft,
  principal: PrincipalKey,
  now: number,
  everyoneLast = false,
): Promise<Map<string, Tie>> {
  const own: Tie = { subject: principal };
  const ties = new Map<string, Tie>();
  const lapsed: Tie[] = [];

  async function climbFrom(level: readonly Tie[]): Promise<void> {
    while (level.length > 0) {
      const reached: SubjectKey[] = [];
      for (const tie of level) {
        if (ties.has(tie.subject)) continue;
        ties.set(tie.subject, tie);
        reached.push(tie.subject);
      }
      const memberships = (await draft.related('owner', reached)).filter(
        (fact) => fact.kind === 'membership',
      );
      await loadSurroundings(draft, memberships);
      level = memberships.flatMap((membership) => {
        const below = ties.get(membership.owner) as Tie;
        const lapse = lapseOf(draft, membership, now);
        const tie = {
          subject: membership.target,
          below,
          membership,
          lapse: lapse ?? below.lapse,
        };
        if (lapse && !below.lapse) lapsed.push(tie);
        return lapse ? [] : [tie];
      });
    }
  }

  const everyone: Tie = { subject: EVERYONE, below: own };
  await climbFrom(everyoneLast ? [own] : [own, everyone]);
  if (everyoneLast) await climbFrom([everyone]);
  await climbFrom(lapsed);
  return ties;
}

export function stepsOf(tie: Tie): MembershipStep[] {
  const steps: MembershipStep[] = [];
  for (; tie.below; tie = tie.below) {
    const made = tie.membership?.value ? { ...expiryOf(tie.membership), ...witnessOf(tie.membership) } : {};
    steps.push({ group: idOf(tie.subject), ...made });
  }
  return steps.reverse();
}
