import { Controller, Inject, UseFilters } from '@nestjs/common';
import type { z } from 'zod';
import { LIMITS } from '#api';
import type { ApiKey } from '#core';
import type { Settings } from '#settings';
import { Caller } from '../../transport/common/access.guard.js';
import { SETTINGS_TOKEN } from '../../transport/common/tokens.js';
import { Route } from '../../transport/http/route.js';
import { AuthZenBody, AuthZenFilter, Origin } from './binding.js';
import { Evaluations } from './evaluations.js';
import {
  actionSearchSchema,
  actionsSchema,
  type DecisionAnswer,
  type DecisionsAnswer,
  decisionSchema,
  decisionsSchema,
  describedBatchSchema,
  entitiesSchema,
  evaluationSchema,
  type Metadata,
  metadataSchema,
  resourceSearchSchema,
  subjectSearchSchema,
} from './schemas.js';
import { Searches } from './searches.js';

const REQUEST_ID = { 'X-Request-ID': 'Any text. It is returned as it came.' };

function Endpoint(path: string, summary: string, body: z.ZodType, answer: z.ZodType): MethodDecorator {
  return Route(`POST /access/v1/${path}`, {
    summary: `AuthZEN: ${summary}`,
    requires: 'check',
    headers: REQUEST_ID,
    answerHeaders: REQUEST_ID,
    body,
    answer,
    failsAsText: true,
  });
}

@Controller()
@UseFilters(AuthZenFilter)
export class AuthZenController {
  constructor(
    private readonly evaluations: Evaluations,
    private readonly searches: Searches,
    @Inject(SETTINGS_TOKEN) private readonly settings: Settings,
  ) {}

  @Endpoint('evaluation', 'may the subject do the action on the resource?', evaluationSchema, decisionSchema)
  evaluate(@Caller() caller: ApiKey, @AuthZenBody() body: unknown): Promise<DecisionAnswer> {
    return this.evaluations.one(caller, body);
  }

  @Endpoint('evaluations', 'several evaluations, at one revision', describedBatchSchema, decisionsSchema)
  evaluateBatch(
    @Caller() caller: ApiKey,
    @AuthZenBody(LIMITS.batchBodyBytes) body: unknown,
  ): Promise<DecisionsAnswer> {
    return this.evaluations.many(caller, body);
  }

  @Endpoint('search/subject', 'who may do the action on the resource', subjectSearchSchema, entitiesSchema)
  searchSubjects(@Caller() caller: ApiKey, @AuthZenBody() body: unknown): ReturnType<Searches['subjects']> {
    return this.searches.subjects(caller, body);
  }

  @Endpoint('search/resource', 'where the subject may do the action', resourceSearchSchema, entitiesSchema)
  searchResources(@Caller() caller: ApiKey, @AuthZenBody() body: unknown): ReturnType<Searches['resources']> {
    return this.searches.resources(caller, body);
  }

  @Endpoint('search/action', 'what the subject may do on the resource', actionSearchSchema, actionsSchema)
  searchActions(@Caller() caller: ApiKey, @AuthZenBody() body: unknown): ReturnType<Searches['actions']> {
    return this.searches.actions(caller, body);
  }

  @Route('GET /.well-known/authzen-configuration', {
    summary: 'AuthZEN: where the endpoints are',
    requires: 'nothing',
    answer: metadataSchema,
    failsAsText: true,
  })
  getAuthZenMetadata(@Origin() origin: string): Metadata {
    const base = this.settings.publicUrl ?? origin;
    return {
      policy_decision_point: base,
      access_evaluation_endpoint: `${base}/access/v1/evaluation`,
      access_evaluations_endpoint: `${base}/access/v1/evaluations`,
      search_subject_endpoint: `${base}/access/v1/search/subject`,
      search_resource_endpoint: `${base}/access/v1/search/resource`,
      search_action_endpoint: `${base}/access/v1/search/action`,
    };
  }
}
