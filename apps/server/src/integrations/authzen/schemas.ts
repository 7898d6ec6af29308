/** The OpenID AuthZEN Authorization API 1.0. It requires unknown fields to be ignored, so nothing here is strict. */
import { z } from 'zod';
import { idSchema, LIMITS, named, propertiesSchema } from '#api';

const properties = propertiesSchema.nullish();
const entity = named('AuthZenEntity', z.object({ type: idSchema, id: idSchema, properties }));
const sought = named('AuthZenEntityType', z.object({ type: idSchema, properties }));
const action = named('AuthZenAction', z.object({ name: idSchema, properties }));
const context = properties.describe(
  "For conditions. `agent` is an agent's id, or an object with an `id`, `run` is its run, and `issuedAt` is when its subject signed in.",
);

/** A field that cannot be read is refused, since to ignore it would let a suspended agent through. */
export const agentSchema = z
  .union(
    [idSchema, z.object({ id: idSchema }).transform(({ id }) => id)],
    'must be a string, or an object with an "id"',
  )
  .nullish();

export const evaluationSchema = z.object({ subject: entity, action, resource: entity, context });

export type Evaluation = z.infer<typeof evaluationSchema>;

export const SEMANTICS = ['execute_all', 'deny_on_first_deny', 'permit_on_first_permit'] as const;

/** An item is judged once it has taken its defaults, and a bad one fails alone. */
export const batchSchema = z.object({
  evaluations: z.array(z.unknown()).nullish(),
  options: z.object({ evaluations_semantic: z.enum(SEMANTICS).nullish() }).nullish(),
});

export const describedBatchSchema = batchSchema.extend({
  ...evaluationSchema.partial().shape,
  evaluations: z.array(evaluationSchema.partial()).max(LIMITS.checksPerBatch).nullish(),
});

const page = z.object({ token: z.string().nullish(), limit: z.int().min(0).nullish() }).nullish();

export const subjectSearchSchema = z.object({ subject: sought, action, resource: entity, context, page });
export const resourceSearchSchema = z.object({ subject: entity, action, resource: sought, context, page });
export const actionSearchSchema = z.object({ subject: entity, resource: entity, context, page });

const details = z.object({
  reason: z.string().optional(),
  message: z.string().optional(),
  approval: z.object({ id: z.string(), denied: z.literal(true).optional() }).optional(),
  revision: z.string().optional(),
  feedBypassed: z.literal(true).optional(),
  everyone: z.literal(true).optional(),
  error: z.object({ status: z.int(), message: z.string() }).optional(),
});

export const decisionSchema = named('AuthZenDecision', z.object({ decision: z.boolean(), context: details }));
export const decisionsSchema = z.union([z.object({ evaluations: z.array(decisionSchema) }), decisionSchema]);

const searchShape = { page: z.object({ next_token: z.string(), count: z.int() }), context: details };

export const entitiesSchema = named(
  'AuthZenEntities',
  z.object({ ...searchShape, results: z.array(z.object({ type: z.string(), id: z.string() })) }),
);
export const actionsSchema = z.object({ ...searchShape, results: z.array(z.object({ name: z.string() })) });

export const metadataSchema = z.object({
  policy_decision_point: z.string(),
  access_evaluation_endpoint: z.string(),
  access_evaluations_endpoint: z.string(),
  search_subject_endpoint: z.string(),
  search_resource_endpoint: z.string(),
  search_action_endpoint: z.string(),
});

export type DecisionAnswer = z.infer<typeof decisionSchema>;
export type DecisionsAnswer = z.infer<typeof decisionsSchema>;
export type SearchAnswer<Result> = Omit<z.infer<typeof actionsSchema>, 'results'> & { results: Result[] };
export type Metadata = z.infer<typeof metadataSchema>;
