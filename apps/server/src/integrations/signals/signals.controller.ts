import { Controller, Req, UseFilters } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { bodyOf } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';
import { Receiver } from './receiver.js';
import { refusalSchema, TokenRefusalFilter } from './refusal.js';

@Controller()
@UseFilters(TokenRefusalFilter)
export class SignalsController {
  constructor(private readonly receiver: Receiver) {}

  @Route('POST /ssf/events', {
    summary: "Take a security event token (RFC 8935), whose issuer's signature stands in for a key",
    requires: 'nothing',
    body: z.string(),
    takes: ['application/secevent+jwt'],
    status: 202,
    answer: z.string(),
    gives: [],
    badRequest: refusalSchema,
  })
  async pushSecurityEvent(@Req() request: FastifyRequest): Promise<void> {
    await this.receiver.receive((await bodyOf(request)).toString());
  }
}
