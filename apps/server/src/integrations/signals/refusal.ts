import { type ArgumentsHost, Catch, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { SaysoError } from '#api';
import { sendFailure } from '../../transport/http/respond.js';

export const refusalSchema = z.object({
  err: z.enum(['invalid_request', 'invalid_key', 'invalid_issuer', 'invalid_audience']),
  description: z.string(),
});

/** What is wrong with a token, in RFC 8935's terms. Sending it again will not help. */
export class TokenRefusal extends SaysoError {
  constructor(
    readonly err: z.infer<typeof refusalSchema>['err'],
    description: string,
  ) {
    super('invalid_request', description);
  }
}

@Catch(TokenRefusal)
export class TokenRefusalFilter implements ExceptionFilter {
  catch({ code, err, message: description }: TokenRefusal, host: ArgumentsHost): void {
    const response = host.switchToHttp().getResponse<FastifyReply>().hijack().raw;
    response.setHeader('content-language', 'en');
    sendFailure(response, code, 'application/json', JSON.stringify({ err, description }));
  }
}
