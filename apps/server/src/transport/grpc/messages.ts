/** Turns messages into what the HTTP API would have been sent, so that the same schemas judge both. */
import { fromStruct, type Struct } from './struct.js';

export interface QuestionMessage {
  delegation?: { scopes?: string[] };
  properties?: Partial<Record<'principal' | 'resource' | 'action', Struct>>;
  context?: Struct;
}

export interface EventsMessage {
  events?: { data?: Struct }[];
}

export function questionAsJson(question: QuestionMessage = {}): object {
  const { delegation, properties: given, context } = question;
  // On the wire, an empty list is an absent one.
  if (delegation) delegation.scopes ??= [];
  if (!given && !context) return question;
  const properties = given && {
    principal: fromStruct(given.principal),
    resource: fromStruct(given.resource),
    action: fromStruct(given.action),
  };
  return { ...question, properties, context: fromStruct(context) };
}

export function eventsAsJson({ events = [] }: EventsMessage): object[] {
  return events.map((event) => ({ ...event, data: fromStruct(event.data) }));
}
