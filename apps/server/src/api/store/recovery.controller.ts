import { Controller } from '@nestjs/common';
import { type Revised, revisedSchema } from '#api';
import type { ApiKey } from '#core';
import { Recovery } from '#engine';
import { Caller } from '../../transport/common/access.guard.js';
import { Route } from '../../transport/http/route.js';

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
