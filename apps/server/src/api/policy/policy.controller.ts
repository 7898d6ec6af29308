import { Controller, Headers, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import {
  type ConsistencyRequest,
  LIMITS,
  policyQuerySchema,
  policySchema,
  type Revised,
  revisedSchema,
  validate,
} from '#api';
import type { ApiKey } from '#core';
import { Policies, type PolicyVersion } from '#engine';
import { Caller, callerOf } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { TextBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

const FORMATS = ['application/json', 'application/yaml'];

const ETAG = { ETag: 'Names this policy, for If-Match.' };

@Controller()
export class PolicyController {
  constructor(private readonly policies: Policies) {}

  @Route('GET /v1/policy', {
    summary: 'The policy, with an ETag',
    requires: 'check',
    query: policyQuerySchema,
    answer: policySchema,
    answerHeaders: {
      ...ETAG,
      'Sayso-Revision': 'The revision at which the policy was read.',
      'Sayso-Feed-Bypassed': "`true` if the feed was not proven current, and an operator's bypass applied.",
    },
    gives: FORMATS,
  })
  async getPolicy(
    @Caller() caller: ApiKey,
    @Query() query: unknown,
    @Headers('accept') accept: string | undefined,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<string> {
    const consistency = validate(policyQuerySchema, query, 'invalid_request');
    const format = accept?.includes('yaml') ? 'yaml' : 'json';
    const { document, etag, revision, feedBypassed } = await this.policies.get(caller, consistency, format);
    reply.headers({ etag, vary: 'accept', 'sayso-revision': revision });
    if (feedBypassed) reply.header('sayso-feed-bypassed', 'true');
    reply.type(`application/${format}`);
    return document;
  }

  @Route('PUT /v1/policy', {
    summary: 'Replace the policy',
    requires: 'admin',
    headers: { 'If-Match': 'Replace the policy only if this is its ETag.' },
    body: policySchema,
    takes: FORMATS,
    answer: revisedSchema,
    answerHeaders: ETAG,
  })
  async putPolicy(
    @Caller() caller: ApiKey,
    @TextBody(LIMITS.policyBodyBytes) text: string,
    @Headers('if-match') ifMatch: string | undefined,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<Revised> {
    const { revision, etag } = await this.policies.replace(caller, text, ifMatch);
    reply.header('etag', etag);
    return { revision };
  }

  @Rpc('GetPolicy', 'check')
  getPolicyRpc(request: Incoming<ConsistencyRequest>): Promise<PolicyVersion & { document: string }> {
    return this.policies.get(callerOf(request), request.decode());
  }

  @Rpc('PutPolicy', 'admin')
  putPolicyRpc(request: Incoming<{ document?: string; ifMatch?: string }>): Promise<PolicyVersion> {
    const { document = '', ifMatch } = request.decode(LIMITS.policyBodyBytes);
    return this.policies.replace(callerOf(request), document, ifMatch);
  }
}
