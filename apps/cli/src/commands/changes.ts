import { type Command, Option } from 'commander';
import type { EventData, SaysoEvent, Subject } from '#client';
import { clientOf } from '../connection.js';
import { type DryRunFlags, isDryRun, printPreview, withDryRun } from '../dry-run.js';
import { EXIT } from '../exit.js';
import { note, report } from '../output.js';
import { duration, type Help, remoteCommand } from '../remote-command.js';

interface RoleFlags extends DryRunFlags {
  group?: true;
}

interface GrantFlags extends RoleFlags {
  /** In milliseconds. */
  for?: number;
  until?: string;
}

interface MigrateFlags extends DryRunFlags, Pick<EventData['workspace.migrated'], 'directGrants'> {}

const GROUP_HELP = 'the subject is a group, not a principal';

/** The commands that each send one event. */
export function addChanges(program: Command): void {
  const changeCommand = (usage: string, help: Help): Command =>
    withDryRun(remoteCommand(program, usage, help));

  changeCommand('grant <subject> <role> <resource>', {
    summary: 'give a role on a resource and all below it',
    examples: ['grant u_read editor ws_finance --for 8h', 'grant --group auditors viewer org_acme'],
  })
    .option('--group', GROUP_HELP)
    .option('--for <duration>', 'let it expire after this long, such as 8h', duration)
    .addOption(new Option('--until <time>', 'let it expire at this RFC 3339 time').conflicts('for'))
    .action(grant);

  changeCommand('revoke <subject> <role> <resource>', {
    summary: 'take back a role that was granted on a resource',
    examples: ['revoke u_read viewer ws_finance', 'revoke --group auditors viewer org_acme'],
  })
    .option('--group', GROUP_HELP)
    .action(revoke);

  changeCommand('migrate <workspace> <to>', {
    summary: 'move a resource, with all below it, under another',
    examples: [
      'migrate ws_finance org_globex --dry-run',
      'migrate ws_finance org_globex --direct-grants revoke',
    ],
  })
    .addOption(
      new Option('--direct-grants <what>', 'what becomes of the grants on it, by default keep').choices([
        'keep',
        'revoke',
        'revoke-subtree',
      ]),
    )
    .action(migrate);

  changeCommand('adopt <group>', {
    summary: "give a group's access to the members of a directory's group of the same name",
    examples: ['adopt finance', 'adopt acme/finance --dry-run'],
  }).action(adopt);
}

function grant(id: string, role: string, resource: string, flags: GrantFlags): Promise<void> {
  const expiresAt = flags.for === undefined ? flags.until : new Date(Date.now() + flags.for).toISOString();
  const data = { ...subjectOf(id, flags), role, resource, expiresAt };
  const done = `granted ${role} on ${resource} to ${nameOf(id, flags)}`;
  return send(flags, { type: 'role.granted', data }, expiresAt ? `${done} until ${expiresAt}` : done);
}

function revoke(id: string, role: string, resource: string, flags: RoleFlags): Promise<void> {
  const data = { ...subjectOf(id, flags), role, resource };
  const done = `revoked ${role} on ${resource} from ${nameOf(id, flags)}`;
  return send(flags, { type: 'role.revoked', data }, done);
}

function migrate(workspace: string, to: string, flags: MigrateFlags): Promise<void> {
  const data = { workspace, to, directGrants: flags.directGrants };
  return send(flags, { type: 'workspace.migrated', data }, `moved ${workspace} under ${to}`);
}

async function adopt(group: string, flags: DryRunFlags): Promise<void> {
  // Loaded only here, so that the other commands start without the schemas.
  const subgroup = (await import('#api')).directorysOwn(group);
  return send(
    flags,
    { type: 'member.added', data: { group, subgroup } },
    `made ${subgroup} a member of ${group}`,
  );
}

/** The event has no time, so the server stamps it after every fact that it touches, and it always applies. */
async function send(flags: DryRunFlags, event: SaysoEvent, done: string): Promise<void> {
  if (isDryRun(flags)) return printPreview(flags, { events: [event] });
  const receipt = await clientOf(flags).send(event);
  for (const { warning } of receipt.results) if (warning) note(`warning: ${warning}`);
  const isMisspelt = receipt.results.some(({ misspelt }) => misspelt);
  report(flags, receipt, [
    `${isMisspelt ? 'recorded as it is spelt, which is probably not what you meant' : done} (revision ${receipt.revision})`,
  ]);
  if (isMisspelt) process.exitCode = EXIT.failed;
}

function subjectOf(id: string, { group }: RoleFlags): Subject {
  return group ? { group: id } : { principal: id };
}

function nameOf(id: string, { group }: RoleFlags): string {
  return group ? `group ${id}` : id;
}
