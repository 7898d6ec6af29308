import type { PolicyDocument } from '#api';
import type {
  AgentList,
  AuditPage,
  Check,
  Explanation,
  Page,
  Preview,
  PrincipalPage,
  PrincipalQuery,
  Proposal,
  ResourceQuery,
  Snapshot,
} from '#client';
import { call, type Query } from './http.js';

/** Stands in where a question needs a principal, an agent or a verb, and the part that is wanted does not. */
export const NOBODY = 'sayso:console';

export const audit = (query: Query): Promise<AuditPage> => call('GET /v1/audit', { query });

export const explain = (body: Check): Promise<Explanation> => call('POST /v1/explain', { body });

export const snapshot = (principal: string): Promise<Snapshot> =>
  call('POST /v1/snapshot', { body: { principal } });

export const listAgents = (principal: string): Promise<AgentList> =>
  call('POST /v1/list/agents', { body: { principal } });

export const listResources = (body: ResourceQuery): Promise<Page> =>
  call('POST /v1/list/resources', { body });

export const listPrincipals = (body: PrincipalQuery): Promise<PrincipalPage> =>
  call('POST /v1/list/principals', { body });

export const preview = (body: Proposal): Promise<Preview> => call('POST /v1/preview', { body });

export async function policyVerbs(): Promise<string[]> {
  const { roles } = await call<PolicyDocument>('GET /v1/policy');
  const entries = Object.values(roles).flatMap(({ verbs = [] }) => verbs);
  return [...new Set(entries.map((entry) => (typeof entry === 'string' ? entry : entry.verb)))].sort();
}
