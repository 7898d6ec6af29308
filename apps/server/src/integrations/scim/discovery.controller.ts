import { All, Controller, Inject, Param, Req, Res, UseFilters } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type JsonObject, quote, SaysoError } from '#api';
import type { Settings } from '#settings';
import { Requires } from '../../transport/common/access.guard.js';
import { SETTINGS_TOKEN } from '../../transport/common/tokens.js';
import { BASE_PATH, baseOf, type Call, ScimCall, ScimFilter, ScimRoute, sendError } from './binding.js';
import { describeResourceTypes, describeSchemas, describeService } from './discovery.js';
import { listOf } from './representation.js';
import { listSchema } from './schemas.js';

const READ_ONLY = /^\/(ServiceProviderConfig|(ResourceTypes|Schemas)(\/[^/]+)?)$/;
const NOT_OFFERED = ['/Bulk', '/Me', '/.search'];

function oneOf(resources: readonly JsonObject[], id: string): JsonObject {
  const found = resources.find((resource) => resource.id === id);
  if (!found) throw new SaysoError('not_found', `nothing here has the id ${quote(id)}`);
  return found;
}

@Controller()
@UseFilters(ScimFilter)
export class DiscoveryController {
  constructor(@Inject(SETTINGS_TOKEN) private readonly settings: Settings) {}

  @ScimRoute('GET /ServiceProviderConfig', 'the features that are offered')
  getScimConfig(@ScimCall() call: Call): JsonObject {
    return describeService(baseOf(call, this.settings));
  }

  @ScimRoute('GET /ResourceTypes', 'the types of resource', { answer: listSchema })
  listScimResourceTypes(@ScimCall() call: Call): JsonObject {
    return listOf(describeResourceTypes(baseOf(call, this.settings)));
  }

  @ScimRoute('GET /ResourceTypes/:id', 'one type of resource')
  getScimResourceType(@ScimCall() call: Call, @Param('id') id: string): JsonObject {
    return oneOf(describeResourceTypes(baseOf(call, this.settings)), id);
  }

  @ScimRoute('GET /Schemas', 'the attributes that are kept', { answer: listSchema })
  listScimSchemas(@ScimCall() call: Call): JsonObject {
    return listOf(describeSchemas(baseOf(call, this.settings)));
  }

  @ScimRoute('GET /Schemas/:id', 'the attributes of one schema')
  getScimSchema(@ScimCall() call: Call, @Param('id') id: string): JsonObject {
    return oneOf(describeSchemas(baseOf(call, this.settings)), id);
  }

  /** Whatever no other route takes is still refused in SCIM's form. */
  @All(`${BASE_PATH}/*`)
  @Requires('write')
  refuse(@Req() { method, url }: FastifyRequest, @Res() reply: FastifyReply): void {
    const path = url.slice(BASE_PATH.length).replace(/\?.*/s, '');
    if (READ_ONLY.test(path)) {
      reply.raw.setHeader('allow', 'GET');
      sendError(reply, 405, `${quote(path)} can only be read`);
    } else if (NOT_OFFERED.includes(path)) {
      sendError(reply, 501, `${path} is not offered; use /Users or /Groups`);
    } else {
      sendError(reply, 404, `there is no route ${method} ${quote(BASE_PATH + path)}`);
    }
  }
}
