import { Module } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { AuditModule } from '../audit/audit.module.js';
import { FeedModule } from '../feed/feed.module.js';
import { OpenApiController } from '../http/openapi.js';
import { HealthController } from './health.controller.js';
import { Health } from './health.js';
import { Retention } from './retention.js';

@Module({
  imports: [AuditModule, DiscoveryModule, FeedModule],
  controllers: [HealthController, OpenApiController],
  providers: [Health, Retention],
})
export class OperationsModule {}
