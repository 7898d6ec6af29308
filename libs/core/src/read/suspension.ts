import { BEFORE_ALL } from '#api';
import { type Fact, SUSPENDED, UNSUSPENDED } from '../facts/fact.js';

type Stated = Pick<Fact, 'kind' | 'qualifier' | 'value' | 'stamp'>;

/** A reinstatement that names no hold lifts them all. One that does is only the other value of that hold's fact. */
export function liftsAllSuspensions({ kind, qualifier, value }: Omit<Stated, 'stamp'>): boolean {
  return kind === 'suspension' && qualifier === '' && value === UNSUSPENDED;
}

/** Those of a principal's facts that keep it suspended. */
export function suspensionsAmong<Each extends Stated>(facts: readonly Each[]): Each[] {
  const liftedAt = facts.find(liftsAllSuspensions)?.stamp ?? BEFORE_ALL;
  return facts.filter(
    ({ kind, value, stamp }) => kind === 'suspension' && value === SUSPENDED && stamp >= liftedAt,
  );
}
