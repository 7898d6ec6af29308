import { Controller, Param, Post } from '@nestjs/common';
import { Caller, Requires, type VerifiedCaller } from '@sayso/client/nest';

@Controller('workspaces/:id/members')
export class MembersController {
  @Post()
  @Requires((id: string) => ({ verb: 'members:invite', resource: id }))
  invite(@Param('id') id: string, @Caller() caller: VerifiedCaller): string {
    return `${caller.principal} invited to ${id}`;
  }
}
