import { Module } from '@nestjs/common';
import { ReadsModule } from '../reads/reads.module.js';
import { PreviewController } from './preview.controller.js';
import { Previews } from './previews.js';

@Module({ imports: [ReadsModule], controllers: [PreviewController], providers: [Previews] })
export class PreviewModule {}
