import { Module } from '@nestjs/common';
import { IngestModule } from '../ingest/ingest.module.js';
import { RecoveryController } from './recovery.controller.js';
import { Recovery } from './recovery.js';
import { Replay } from './replay.js';

@Module({ imports: [IngestModule], controllers: [RecoveryController], providers: [Recovery, Replay] })
export class RecoveryModule {}
