import { Module } from '@nestjs/common';
import { ListsModule } from '../lists/lists.module.js';
import { ReadsModule } from '../reads/reads.module.js';
import { AuthZenController } from './authzen.controller.js';
import { Evaluations } from './evaluations.js';
import { Searches } from './searches.js';

@Module({
  imports: [ListsModule, ReadsModule],
  controllers: [AuthZenController],
  providers: [Evaluations, Searches],
})
export class AuthZenModule {}
