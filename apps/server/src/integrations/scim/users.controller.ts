import { Controller, Param, Res, UseFilters } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { JsonObject } from '#api';
import { JsonBody } from '../../transport/http/body.js';
import { type Call, ScimCall, ScimFilter, ScimRoute } from './binding.js';
import { Directories } from './directories.js';
import { objectIn } from './operations.js';
import { USER } from './resource-types.js';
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
export class UsersController {
  constructor(private readonly directories: Directories) {}

  @ScimRoute('GET /Users', 'list users', { query: listQuerySchema, answer: listSchema })
  listScimUsers(@ScimCall() call: Call): Promise<JsonObject> {
    return this.directories.list(USER, call);
  }

  @ScimRoute('POST /Users/.search', 'list users, with the query in the body', {
    body: searchSchema,
    answer: listSchema,
  })
  searchScimUsers(@ScimCall() call: Call, @JsonBody() body: unknown): Promise<JsonObject> {
    return this.directories.list(USER, { ...call, parameters: objectIn(body, 'the body') });
  }

  @ScimRoute('GET /Users/:id', 'one user', { query: selectionSchema })
  getScimUser(@ScimCall() call: Call, @Param('id') id: string): Promise<JsonObject> {
    return this.directories.get(USER, call, id);
  }

  @ScimRoute('POST /Users', 'create a user', { query: selectionSchema, body: resourceSchema, status: 201 })
  async createScimUser(
    @ScimCall() call: Call,
    @JsonBody() body: unknown,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<JsonObject> {
    const { resource, location } = await this.directories.create(USER, call, body);
    reply.header('location', location);
    return resource;
  }

  @ScimRoute('PUT /Users/:id', 'replace a user', { query: selectionSchema, body: resourceSchema })
  replaceScimUser(
    @ScimCall() call: Call,
    @Param('id') id: string,
    @JsonBody() body: unknown,
  ): Promise<JsonObject> {
    return this.directories.replace(USER, call, id, body);
  }

  @ScimRoute('PATCH /Users/:id', 'change a user', { query: selectionSchema, body: patchSchema })
  patchScimUser(
    @ScimCall() call: Call,
    @Param('id') id: string,
    @JsonBody() body: unknown,
  ): Promise<JsonObject | undefined> {
    return this.directories.patch(USER, call, id, body);
  }

  @ScimRoute('DELETE /Users/:id', 'delete a user, and delete and suspend its principal', { status: 204 })
  deleteScimUser(@ScimCall() call: Call, @Param('id') id: string): Promise<void> {
    return this.directories.delete(USER, call, id);
  }
}
