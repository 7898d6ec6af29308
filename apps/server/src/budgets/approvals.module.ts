import { Module } from '@nestjs/common';
import { ReadsModule } from '../reads/reads.module.js';
import { ApprovalsController } from './approvals.controller.js';
import { Approvals } from './approvals.js';

@Module({ imports: [ReadsModule], controllers: [ApprovalsController], providers: [Approvals] })
export class ApprovalsModule {}
