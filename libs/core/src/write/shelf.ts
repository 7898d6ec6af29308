import type { Fact, FactKind } from '../facts/fact.js';

/** One address, and what is there now. */
export interface Cell {
  fact: Fact | undefined;
}

/** The cells of one kind. It is the first of them itself. */
interface Row extends Cell {
  readonly kind: FactKind;
  readonly qualifier: string;
  others: Map<string, Cell> | undefined;
  next: Row | undefined;
}

/**
 * The cells of one slot, by kind and then by qualifier. A write has thousands of shelves, nearly all with one cell of
 * a kind or with none, and the garbage collector would have to copy a map for each.
 */
export class Shelf {
  isLoaded = false;
  private first: Row | undefined;

  get(kind: FactKind, qualifier: string): Cell | undefined {
    const row = this.rowOf(kind);
    return row?.qualifier === qualifier ? row : row?.others?.get(qualifier);
  }

  getOrAdd(kind: FactKind, qualifier: string): Cell {
    const row = this.rowOf(kind);
    if (!row) return this.append({ fact: undefined, kind, qualifier, others: undefined, next: undefined });
    let cell = row.qualifier === qualifier ? row : row.others?.get(qualifier);
    if (!cell) (row.others ??= new Map()).set(qualifier, (cell = { fact: undefined }));
    return cell;
  }

  /** Empty cells count too. */
  count(kind: FactKind): number {
    const row = this.rowOf(kind);
    return row ? 1 + (row.others?.size ?? 0) : 0;
  }

  some(kind: FactKind, test: (fact: Fact) => boolean): boolean {
    const row = this.rowOf(kind);
    if (row?.fact && test(row.fact)) return true;
    for (const { fact } of row?.others?.values() ?? []) if (fact && test(fact)) return true;
    return false;
  }

  /** Those of one kind, or of all. */
  facts(kind?: FactKind): Fact[] {
    const facts: Fact[] = [];
    for (let row = this.first; row; row = row.next) {
      if (kind !== undefined && row.kind !== kind) continue;
      if (row.fact) facts.push(row.fact);
      if (row.others) for (const { fact } of row.others.values()) if (fact) facts.push(fact);
    }
    return facts;
  }

  private rowOf(kind: FactKind): Row | undefined {
    let row = this.first;
    while (row && row.kind !== kind) row = row.next;
    return row;
  }

  private append(row: Row): Row {
    let last = this.first;
    while (last?.next) last = last.next;
    return last ? (last.next = row) : (this.first = row);
  }
}
