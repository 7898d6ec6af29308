import { Controller, Param, Res, UseFilters } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { type JsonObject, LIMITS } from '#api';
import { JsonBody } from '../../transport/http/body.js';
import { type Call, MEDIA_TYPE, ScimCall, ScimFilter, ScimRoute } from './binding.js';
import { Directories } from './directories.js';
import { objectIn } from './operations.js';
import { selectionOf } from './query.js';
import { GROUP } from './resource-types.js';
import {
  listQuerySchema,
  listSchema,
  patchSchema,
  resourceSchema,
  searchSchema,
  selectionSchema,
} from './schemas.js';

@Controller()
@UseFilters(ScimFilter)
export class GroupsController {
  constructor(private readonly directories: Directories) {}

  @ScimRoute('GET /Groups', 'list groups', { query: listQuerySchema, answer: listSchema })
  listScimGroups(@ScimCall() call: Call): Promise<JsonObject> {
    return this.directories.list(GROUP, call);
  }

  @ScimRoute('POST /Groups/.search', 'list groups, with the query in the body', {
    body: searchSchema,
    answer: listSchema,
  })
  searchScimGroups(@ScimCall() call: Call, @JsonBody() body: unknown): Promise<JsonObject> {
    return this.directories.list(GROUP, { ...call, parameters: objectIn(body, 'the body') });
  }

  @ScimRoute('GET /Groups/:id', 'one group', { query: selectionSchema })
  getScimGroup(@ScimCall() call: Call, @Param('id') id: string): Promise<JsonObject> {
    return this.directories.get(GROUP, call, id);
  }

  @ScimRoute('POST /Groups', 'create a group', { query: selectionSchema, body: resourceSchema, status: 201 })
  async createScimGroup(
    @ScimCall() call: Call,
    @JsonBody(LIMITS.eventsBodyBytes) body: unknown,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<JsonObject> {
    const { resource, location } = await this.directories.create(GROUP, call, body);
    reply.header('location', location);
    return resource;
  }

  @ScimRoute('PUT /Groups/:id', 'replace a group', { query: selectionSchema, body: resourceSchema })
  replaceScimGroup(
    @ScimCall() call: Call,
    @Param('id') id: string,
    @JsonBody(LIMITS.eventsBodyBytes) body: unknown,
  ): Promise<JsonObject> {
    return this.directories.replace(GROUP, call, id, body);
  }

  @ScimRoute('PATCH /Groups/:id', 'change a group; with `attributes`, the answer is a 200 that holds those', {
    query: selectionSchema,
    body: patchSchema,
    status: 204,
  })
  async patchScimGroup(
    @ScimCall() call: Call,
    @Param('id') id: string,
    @JsonBody(LIMITS.eventsBodyBytes) body: unknown,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<unknown> {
    const isAnswered = Boolean(selectionOf(GROUP, call.parameters).only);
    const group = await this.directories.patch(GROUP, call, id, body, isAnswered);
    if (isAnswered) reply.status(200).type(MEDIA_TYPE);
    return group;
  }

  @ScimRoute('DELETE /Groups/:id', 'delete a group, with its grants, blocks and memberships', { status: 204 })
  deleteScimGroup(@ScimCall() call: Call, @Param('id') id: string): Promise<void> {
    return this.directories.delete(GROUP, call, id);
  }
}
