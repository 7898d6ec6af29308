/** Turns messages into what the HTTP API would have been sent, so that the same schemas judge both. */
import type { ConditionUse, ExplanationAnswer, SnapshotAnswer } from '#api';
import { fromStruct, type Struct, toStruct } from './struct.js';

export interface QuestionMessage {
  delegation?: { scopes?: string[] };
  properties?: Partial<Record<'principal' | 'resource' | 'action', Struct>>;
  context?: Struct;
  arguments?: Struct;
  facts?: { data?: Struct }[];
}

export interface EventsMessage {
  events?: { data?: Struct }[];
}

export function questionAsJson(question: QuestionMessage = {}): object {
  const { delegation, properties: given, context, facts } = question;
  // On the wire, an empty list is an absent one.
  if (delegation) delegation.scopes ??= [];
  if (question.arguments) Object.assign(question, { arguments: fromStruct(question.arguments) });
  if (!given && !context && !facts) return question;
  const properties = given && {
    principal: fromStruct(given.principal),
    resource: fromStruct(given.resource),
    action: fromStruct(given.action),
  };
  return {
    ...question,
    properties,
    context: fromStruct(context),
    facts: facts && eventsAsJson({ events: facts }),
  };
}

export function eventsAsJson({ events = [] }: EventsMessage): object[] {
  return events.map((event) => ({ ...event, data: fromStruct(event.data) }));
}

export function snapshotAsMessage(snapshot: SnapshotAnswer): object {
  return { ...snapshot, grants: snapshot.grants.map(grantAsMessage) };
}

export function explanationAsMessage({ nearMisses, steps, ...rest }: ExplanationAnswer): object {
  return { ...withGrant(rest), nearMisses: nearMisses.map(withGrant), steps: steps?.map(withGrant) };
}

function withGrant(holder: { grant?: { condition?: ConditionUse } }): object {
  return { ...holder, grant: holder.grant && grantAsMessage(holder.grant) };
}

function grantAsMessage(grant: { condition?: ConditionUse }): object {
  const { condition } = grant;
  return condition?.params
    ? { ...grant, condition: { ...condition, params: toStruct(condition.params) } }
    : grant;
}
