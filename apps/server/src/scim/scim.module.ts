import { Module } from '@nestjs/common';
import { IngestModule } from '../ingest/ingest.module.js';
import { Directories } from './directories.js';
import { DiscoveryController } from './discovery.controller.js';
import { GroupsController } from './groups.controller.js';
import { UsersController } from './users.controller.js';

@Module({
  imports: [IngestModule],
  controllers: [UsersController, GroupsController, DiscoveryController],
  providers: [Directories],
})
export class ScimModule {}
