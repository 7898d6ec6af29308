import { Injectable } from '@nestjs/common';
import { LIMITS, validate } from '#api';
import { adviceOn, type ApiKey, type Intent, type Paging } from '#core';
import { type ListPage, Lists, type Proven } from '#engine';
import { circumstancesOf } from './circumstances.js';
import {
  actionSearchSchema,
  resourceSearchSchema,
  type SearchAnswer,
  subjectSearchSchema,
} from './schemas.js';

interface Entity {
  type: string;
  id: string;
}

/** Principals have no type. A search for any other, such as `group`, must not pass them off as that. */
const SUBJECT_TYPES = ['user', 'identity', 'principal'];

@Injectable()
export class Searches {
  constructor(private readonly lists: Lists) {}

  subjects(caller: ApiKey, input: unknown): Promise<SearchAnswer<Entity>> | SearchAnswer<Entity> {
    const request = validate(subjectSearchSchema, input, 'invalid_request');
    const { subject, action, resource } = request;
    const query = {
      verb: action.name,
      resource: resource.id,
      type: resource.type,
      ...circumstancesOf(request),
    };
    if (!SUBJECT_TYPES.includes(subject.type)) {
      return { page: { next_token: '', count: 0 }, context: { reason: 'unknown_subject_type' }, results: [] };
    }
    return this.paged(
      request,
      query,
      (paging) => this.lists.principals(caller, query, paging),
      (id) => ({ type: subject.type, id }),
    );
  }

  resources(caller: ApiKey, input: unknown): Promise<SearchAnswer<Entity>> {
    const request = validate(resourceSearchSchema, input, 'invalid_request');
    const { subject, action, resource } = request;
    const query = {
      principal: subject.id,
      verb: action.name,
      type: resource.type,
      ...circumstancesOf(request),
    };
    return this.paged(
      request,
      query,
      (paging) => this.lists.resources(caller, query, paging),
      (id) => ({ type: resource.type, id }),
    );
  }

  actions(caller: ApiKey, input: unknown): Promise<SearchAnswer<{ name: string }>> {
    const request = validate(actionSearchSchema, input, 'invalid_request');
    const { subject, resource } = request;
    const query = {
      principal: subject.id,
      resource: resource.id,
      type: resource.type,
      ...circumstancesOf(request),
    };
    return this.paged(
      request,
      query,
      (paging) => this.lists.verbs(caller, query, paging),
      (name) => ({ name }),
    );
  }

  private async paged<Result>(
    { page, ...question }: { page?: { token?: string | null; limit?: number | null } | null },
    { delegation }: Pick<Intent, 'delegation'>,
    list: (paging: Paging) => Promise<Proven<ListPage>>,
    resultOf: (id: string) => Result,
  ): Promise<SearchAnswer<Result>> {
    const cursors = this.lists.cursorsOf('page.token', question);
    const limit = Math.min(page?.limit || LIMITS.listPage, LIMITS.listPage);
    const { value, ...provenance } = await list({ limit, after: cursors.read(page?.token) });
    return {
      page: { next_token: cursors.write(value.after) ?? '', count: value.items.length },
      // A 403 would be about the caller of the API, so a suspended agent simply finds nothing.
      context: {
        ...provenance,
        reason: value.flaw,
        message: value.flaw && adviceOn(value.flaw, delegation),
        everyone: value.everyone || undefined,
      },
      results: value.items.map(resultOf),
    };
  }
}
