/** A point in the store's history. */
export interface Version {
  readonly revision: number;
  /** Random for each commit. A restored database uses revisions again, but never tokens. */
  readonly token: string;
}
