import { Controller } from '@nestjs/common';
import type { ApiKey } from '#core';
import { Caller } from '../access/access.guard.js';
import { type Revised, revisedSchema, Route } from '../http/route.js';
import { Recovery } from './recovery.js';

@Controller()
export class RecoveryController {
  constructor(private readonly recovery: Recovery) {}

  @Route('DELETE /v1/store/hold', {
    summary: 'Accept that the store has lost commits, and answer checks again',
    requires: 'admin',
    answer: revisedSchema,
  })
  async acceptLoss(@Caller() caller: ApiKey): Promise<Revised> {
    return { revision: String(await this.recovery.acceptLoss(caller)) };
  }
}
