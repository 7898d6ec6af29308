import { Module } from '@nestjs/common';
import { Sayso } from '@sayso/client';
import { SaysoModule } from '@sayso/client/nest';
import { MembersController } from './members.controller';

@Module({
  imports: [
    // A factory, so that a test that overrides the options needs no SAYSO_KEY.
    SaysoModule.forRootAsync({
      useFactory: () => ({ sayso: new Sayso(), issuer: 'https://id.example', audience: 'workspaces' }),
    }),
  ],
  controllers: [MembersController],
})
export class AppModule {}
