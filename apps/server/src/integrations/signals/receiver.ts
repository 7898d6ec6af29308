import { Injectable } from '@nestjs/common';
import { SaysoError } from '#api';
import { Intake } from '../common/intake.js';
import { orRefusal } from '../common/refusals.js';
import { TokenRefusal } from './refusal.js';
import { type SecurityEventToken, Tokens } from './tokens.js';
import { signalOf } from './translation.js';

/** Resolves only once all that a token means is committed. */
@Injectable()
export class Receiver {
  constructor(
    private readonly tokens: Tokens,
    private readonly intake: Intake,
  ) {}

  async receive(text: string): Promise<void> {
    const token = await this.verified(text);
    const refusals: SaysoError[] = [];
    for (const type of Object.keys(token.claims.events)) refusals.push(...(await this.take(token, type)));
    if (refusals[0]) throw new TokenRefusal('invalid_request', refusals[0].message);
  }

  private async verified(text: string): Promise<SecurityEventToken> {
    try {
      return await this.tokens.verify(text.trim());
    } catch (error) {
      if (!(error instanceof SaysoError) || error.code !== 'invalid_request') throw error;
      this.intake.refused('ssf', error);
      throw error instanceof TokenRefusal ? error : new TokenRefusal('invalid_request', error.message);
    }
  }

  private async take(token: SecurityEventToken, type: string): Promise<readonly SaysoError[]> {
    const about = { issuer: token.issuer.issuer, id: token.claims.jti, type };
    const signal = orRefusal(() => signalOf(token, type));
    if (signal instanceof SaysoError) {
      this.intake.refused('ssf', signal, about);
      return [signal];
    }
    if (signal) return (await this.intake.take('ssf', signal)).refusals;
    this.intake.ignored('ssf', about);
    return [];
  }
}
