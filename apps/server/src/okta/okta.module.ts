import { Module } from '@nestjs/common';
import { SignalsModule } from '../signals/signals.module.js';
import { Hooks } from './hooks.js';
import { OktaController } from './okta.controller.js';

@Module({ imports: [SignalsModule], controllers: [OktaController], providers: [Hooks] })
export class OktaModule {}
