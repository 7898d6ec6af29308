import { Module } from '@nestjs/common';
import { ReadsModule } from '../reads/reads.module.js';
import { ExplainController } from './explain.controller.js';

@Module({ imports: [ReadsModule], controllers: [ExplainController] })
export class ExplainModule {}
