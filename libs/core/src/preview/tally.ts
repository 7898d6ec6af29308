import { compareBytewise, type PreviewAnswer } from '#api';
import { ANYONE, idOf } from '../facts/keys.js';
import type { Region } from './regions.js';

/** For each verb, a number of resources. */
export type Counts = Map<string, number>;

export type Tally = PreviewAnswer['gained'];

/** One principal gains or loses some verbs on `count` resources, on or below `resource`. */
export type Shift = Tally['sample'][number];

export interface Change {
  readonly resource: string;
  readonly counts: Counts;
}

/** For one person's regions. A region is told as part of the one around it if the same verbs change in both. */
export function changesIn(regions: ReadonlyMap<Region, Counts>): Change[] {
  const told = new Map<Region, Counts>();
  for (const [region, counts] of regions) {
    if (counts.size === 0) continue;
    let top = region;
    while (top.around && hasSameVerbs(regions.get(top.around), counts)) top = top.around;
    const sum = told.get(top) ?? new Map<string, number>();
    for (const [verb, count] of counts) sum.set(verb, (sum.get(verb) ?? 0) + count);
    told.set(top, sum);
  }
  return Array.from(told, ([{ node }, counts]) => ({ resource: idOf(node.key), counts }));
}

/** Takes one principal's shifts after another's. */
export class Tallier {
  private readonly totals = new Map<string, number>();
  private readonly sample: Shift[] = [];
  private shifts = 0;
  private principals = 0;

  constructor(private readonly sampleSize: number) {}

  add(principal: string, changes: readonly Change[]): void {
    if (changes.length > 0) this.principals++;
    for (const { resource, counts } of changes) this.addShifts(principal, resource, counts);
  }

  private addShifts(principal: string, resource: string, counts: Counts): void {
    const byCount = new Map<number, string[]>();
    for (const [verb, count] of counts) {
      this.totals.set(verb, (this.totals.get(verb) ?? 0) + count);
      if (byCount.get(count)?.push(verb) === undefined) byCount.set(count, [verb]);
    }
    const who = principal === ANYONE ? { everyone: true as const } : { principal };
    for (const [count, verbs] of byCount) {
      if (this.shifts++ < this.sampleSize)
        this.sample.push({ ...who, verbs: verbs.sort(compareBytewise), resource, count });
    }
  }

  get tally(): Tally {
    const verbs = Array.from(this.totals, ([verb, total]) => ({ verb, total }));
    return {
      total: verbs.reduce((sum, { total }) => sum + total, 0),
      principals: this.principals,
      verbs: verbs.sort((left, right) => compareBytewise(left.verb, right.verb)),
      sample: this.sample,
      complete: this.shifts <= this.sampleSize,
    };
  }
}

function hasSameVerbs(left: Counts | undefined, right: Counts): boolean {
  return left?.size === right.size && [...right.keys()].every((verb) => left.has(verb));
}
