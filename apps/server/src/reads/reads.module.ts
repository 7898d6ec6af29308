import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { Meter } from '../budgets/meter.js';
import { FeedModule } from '../feed/feed.module.js';
import { CheckRoute } from '../http/check-route.js';
import { ChecksController } from './checks.controller.js';
import { ChecksGrpcController } from './checks.grpc.js';
import { Checks } from './checks.js';
import { Reads } from './reads.js';
import { Surveys } from './surveys.js';

@Module({
  imports: [AuditModule, FeedModule],
  controllers: [ChecksController, ChecksGrpcController],
  providers: [Reads, Surveys, Meter, Checks, CheckRoute],
  exports: [Reads, Surveys, Checks],
})
export class ReadsModule {}
