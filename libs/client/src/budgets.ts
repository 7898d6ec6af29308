/** What a budget is counted for. */
export interface Account {
  principal: string;
  actor: string;
  verb: string;
}

export interface Approval extends Account {
  count: number;
}

export interface Approved {
  /** The uses that the agent has now, these among them. */
  remaining: number;
  /** When those of this approval that are unused lapse. */
  expiresAt: string;
}

/** A budget that has refused a use, and still would. */
export interface AwaitingApproval extends Account {
  max: number;
  per: string;
  /** The uses that the last refused call needed at once. */
  wanted: number;
  refusedAt: string;
  /** Of the last refused use. */
  resource?: string;
  run?: string;
}
