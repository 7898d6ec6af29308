import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { ReadsModule } from '../reads/reads.module.js';
import { ListsController } from './lists.controller.js';
import { Lists } from './lists.js';

@Module({
  imports: [AuditModule, ReadsModule],
  controllers: [ListsController],
  providers: [Lists],
  exports: [Lists],
})
export class ListsModule {}
