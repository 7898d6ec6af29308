import { Module } from '@nestjs/common';
import { IngestModule } from '../ingest/ingest.module.js';
import { Intake } from './intake.js';
import { Receiver } from './receiver.js';
import { SignalsController } from './signals.controller.js';
import { Tokens } from './tokens.js';

@Module({
  imports: [IngestModule],
  controllers: [SignalsController],
  providers: [Intake, Receiver, Tokens],
  exports: [Intake],
})
export class SignalsModule {}
