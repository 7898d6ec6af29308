import { type DynamicModule, Module } from '@nestjs/common';
import { APP_FILTER } from '@nestjs/core';
import { AccessModule } from './access/access.module.js';
import { AuditModule } from './audit/audit.module.js';
import { AuthZenModule } from './authzen/authzen.module.js';
import { ApprovalsModule } from './budgets/approvals.module.js';
import { ConsoleModule } from './console/console.module.js';
import { ExplainModule } from './explain/explain.module.js';
import { FeedModule } from './feed/feed.module.js';
import { IngestModule } from './ingest/ingest.module.js';
import { ListsModule } from './lists/lists.module.js';
import { OktaModule } from './okta/okta.module.js';
import { OperationsModule } from './operations/operations.module.js';
import { type Platform, PlatformModule } from './platform/platform.module.js';
import { ProblemFilter } from './platform/problem.filter.js';
import { PolicyModule } from './policy/policy.module.js';
import { PreviewModule } from './preview/preview.module.js';
import { ReadsModule } from './reads/reads.module.js';
import { RecoveryModule } from './recovery/recovery.module.js';
import { ScimModule } from './scim/scim.module.js';
import { SignalsModule } from './signals/signals.module.js';
import { SyncModule } from './sync/sync.module.js';
import { WatchModule } from './watch/watch.module.js';

@Module({
  imports: [
    AccessModule,
    ReadsModule,
    ListsModule,
    ExplainModule,
    PreviewModule,
    AuthZenModule,
    AuditModule,
    ApprovalsModule,
    IngestModule,
    ScimModule,
    SyncModule,
    SignalsModule,
    OktaModule,
    PolicyModule,
    WatchModule,
    FeedModule,
    RecoveryModule,
    OperationsModule,
    ConsoleModule,
  ],
  providers: [{ provide: APP_FILTER, useClass: ProblemFilter }],
})
export class AppModule {
  static over(platform: Platform): DynamicModule {
    return { module: AppModule, imports: [PlatformModule.over(platform)] };
  }
}
