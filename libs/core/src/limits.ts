const KIB = 1024;
const MIB = 1024 * KIB;

/** Every stated limit on input. */
export const LIMITS = {
  idBytes: 512,
  originBytes: KIB,
  propertiesBytes: 16 * KIB,
  propertiesDepth: 32,
  checksPerBatch: 1000,
  priorActors: 16,
  scopes: 1000,
  auditPage: 1000,
  eventsPerRequest: 10_000,
  policyRoles: 10_000,
  /** Pairs of a role and a verb, once includes are followed. */
  policyPairs: 1_000_000,
  keys: 10_000,
  smallBodyBytes: 128 * KIB,
  batchBodyBytes: 4 * MIB,
  policyBodyBytes: 2 * MIB,
  eventsBodyBytes: 16 * MIB,
} as const;
