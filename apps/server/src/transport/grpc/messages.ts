/** Turns messages into what the HTTP API would have been sent, so that the same schemas judge both. */
import type { AuditItem, ConditionUse, ExplanationAnswer, Filter, JsonObject, SnapshotAnswer } from '#api';
import { toStruct, toValue } from './struct.js';

export interface QuestionMessage {
  delegation?: { scopes?: string[] };
}

export interface EventsMessage {
  events?: object[];
}

// On the wire, an empty list is an absent one.

export function questionAsJson(question: QuestionMessage = {}): object {
  if (question.delegation) question.delegation.scopes ??= [];
  return question;
}

export function snapshotAsMessage(snapshot: SnapshotAnswer): object {
  return { ...snapshot, grants: snapshot.grants.map(grantAsMessage) };
}

export function explanationAsMessage({ nearMisses, steps, ...rest }: ExplanationAnswer): object {
  return { ...withGrant(rest), nearMisses: nearMisses.map(withGrant), steps: steps?.map(withGrant) };
}

export function filterAsMessage({ clauses, ...provenance }: Filter): object {
  const withValues = ({ when, ...clause }: Filter['clauses'][number]): object => ({
    ...clause,
    when: when?.map(({ tests }) => ({
      tests: tests.map((test) => ({ ...test, values: test.values.map(toValue) })),
    })),
  });
  return { ...provenance, clauses: clauses.map(withValues) };
}

export function entryAsMessage({ basis, ...entry }: AuditItem): object {
  if (!basis) return entry;
  const { context, properties, facts } = basis;
  const structs = Object.entries(properties ?? {}).map(
    ([owner, values]) => [owner, values && toStruct(values as JsonObject)] as const,
  );
  return {
    ...entry,
    basis: {
      ...basis,
      context: context && toStruct(context),
      properties: properties && Object.fromEntries(structs),
      facts: facts?.map(eventAsMessage),
    },
  };
}

/** Also for an item of history. */
export function eventAsMessage(event: { data?: unknown }): object {
  return { ...event, data: toStruct(event.data as JsonObject) };
}

function withGrant(holder: { grant?: { condition?: ConditionUse } }): object {
  return { ...holder, grant: holder.grant && grantAsMessage(holder.grant) };
}

export function grantAsMessage(grant: { condition?: ConditionUse }): object {
  const { condition } = grant;
  return condition?.params
    ? { ...grant, condition: { ...condition, params: toStruct(condition.params) } }
    : grant;
}
