import { Module } from '@nestjs/common';
import { IngestModule } from '../ingest/ingest.module.js';
import { ReadsModule } from '../reads/reads.module.js';
import { Held } from './held.js';
import { SyncController } from './sync.controller.js';
import { Sync } from './sync.js';

@Module({ imports: [IngestModule, ReadsModule], controllers: [SyncController], providers: [Held, Sync] })
export class SyncModule {}
