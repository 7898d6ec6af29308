/** What the generated types in `wire.ts` are made of, where TypeScript can say more than a schema does. */

/** A `Date`, or an RFC 3339 time such as `2027-01-31T09:00:00Z`. */
export type Time = string | Date;

export type Properties = Readonly<Record<string, unknown>>;

export type Subject = { principal: string; group?: never } | { group: string; principal?: never };

export type Member = { principal: string; subgroup?: never } | { subgroup: string; principal?: never };

/** Whoever has this role, or may do this verb, on the resource. */
export type Holders = { resource: string } & (
  { role: string; verb?: never } | { verb: string; role?: never }
);

export type Grantee =
  (Subject & { holders?: never }) | { holders: Holders; principal?: never; group?: never };
