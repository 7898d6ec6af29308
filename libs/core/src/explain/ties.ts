import type { Fact } from '../facts/fact.js';
import { EVERYONE, idOf, type PrincipalKey, type SubjectKey } from '../facts/keys.js';
import { isCurrent, NEVER, statedIn, validityOf } from '../facts/validity.js';
import type { Draft } from '../write/draft.js';
import { loadSurroundings } from '../write/endings.js';
import { type MembershipStep, type Obstacle, SENT, witnessOf } from './explanation.js';
import { lapseOf } from './lapses.js';

/** How the principal comes to be in a group, or nearly. */
export interface Tie {
  readonly subject: SubjectKey;
  /** The tie to the group's member. The principal's own has none. */
  readonly below?: Tie;
  readonly membership?: Fact;
  /** Why one membership on the way no longer holds. */
  readonly lapse?: Obstacle | undefined;
  /** That membership was sent with the check, so the group's blocks count all the same. */
  readonly isDoubted?: boolean | undefined;
  /** Its place among all, shortest first. */
  rank?: number;
}

/** Shortest first.  */
export async function tiesOf(
  draft: Draft,
  principal: PrincipalKey,
  now: number,
  everyoneLast = false,
): Promise<Map<string, Tie>> {
  const own: Tie = { subject: principal };
  const ties = new Map<string, Tie>();
  const [doubted, lapsed]: [Tie[], Tie[]] = [[], []];

  async function climbFrom(level: readonly Tie[]): Promise<void> {
    while (level.length > 0) {
      const reached: SubjectKey[] = [];
      for (const tie of level) {
        if (ties.has(tie.subject)) continue;
        ties.set(tie.subject, Object.assign(tie, { rank: ties.size }));
        reached.push(tie.subject);
      }
      const memberships = (await draft.tiesOf(reached)).filter((fact) => fact.kind === 'membership');
      await loadSurroundings(draft, memberships);
      level = memberships.flatMap((membership) => {
        const below = ties.get(membership.owner) as Tie;
        const lapse = lapseOf(draft, membership, now);
        const isDoubted =
          membership.stamp === SENT.doubted && isCurrent(validityOf(membership.value ?? NEVER), now);
        const tie = {
          subject: membership.target,
          below,
          membership,
          lapse: lapse ?? below.lapse,
          isDoubted: isDoubted || below.isDoubted,
        };
        if (isDoubted && (!below.lapse || below.isDoubted)) doubted.push(tie);
        else if (lapse && !below.lapse) lapsed.push(tie);
        return lapse ? [] : [tie];
      });
    }
  }

  const everyone: Tie = { subject: EVERYONE, below: own };
  await climbFrom(everyoneLast ? [own] : [own, everyone]);
  if (everyoneLast) await climbFrom([everyone]);
  while (doubted.length > 0) await climbFrom(doubted.splice(0));
  await climbFrom(lapsed);
  return ties;
}

export function stepsOf(tie: Tie | undefined): MembershipStep[] {
  const steps: MembershipStep[] = [];
  for (; tie?.below; tie = tie.below) {
    const made = tie.membership?.value
      ? { ...statedIn(tie.membership.value), ...witnessOf(tie.membership) }
      : {};
    steps.push({ group: idOf(tie.subject), ...made });
  }
  return steps.reverse();
}
