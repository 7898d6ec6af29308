import { type Command, Option } from 'commander';
import type { EventData, Precondition, Properties, SaysoEvent } from '#client';
import { jsonObject } from '../check-flags.js';
import { clientOf } from '../connection.js';
import { type DryRunFlags, isDryRun, printPreview, withDryRun } from '../dry-run.js';
import { EXIT } from '../exit.js';
import { note, report } from '../output.js';
import { changeCommand, duration, type Help } from '../remote-command.js';
import { nameOf, type Terms, termsOf } from '../terms.js';

interface TermsFlags extends DryRunFlags {
  onBehalfOf?: string;
  precondition?: Precondition[];
}

interface RoleFlags extends TermsFlags {
  group?: true;
  holders?: string;
  whoMay?: string;
  label?: string;
}

interface ValidityFlags extends DryRunFlags {
  from?: string;
  /** In milliseconds. */
  for?: number;
  until?: string;
  condition?: string;
  params?: Properties;
}

interface UnlinkFlags extends DryRunFlags {
  keepBlocks?: true;
}

interface MigrateFlags extends DryRunFlags, Pick<EventData['workspace.migrated'], 'directGrants'> {}

type Grantee =
  | { principal: string }
  | { group: string }
  | { holders: { resource: string } & ({ role: string } | { verb: string }) };

function withSubject(command: Command): Command {
  const theirs = 'the subject is a resource, and stands for whoever';
  return command
    .option('--group', 'the subject is a group, not a principal')
    .addOption(new Option('--holders <role>', `${theirs} has this role on it`).conflicts('group'))
    .addOption(new Option('--who-may <verb>', `${theirs} may do this on it`).conflicts(['group', 'holders']));
}

function withTerms(command: Command): Command {
  const collect = (json: string, earlier: Properties[] = []): Properties[] => [...earlier, jsonObject(json)];
  return command
    .option('--on-behalf-of <person>', 'only if this person may make the change')
    .option('--precondition <json>', 'only if this is so; may be repeated', collect);
}

function withValidity(command: Command): Command {
  return command
    .option('--from <time>', 'let it start at this RFC 3339 time')
    .option('--for <duration>', 'let it expire this long after it starts, such as 8h', duration)
    .addOption(new Option('--until <time>', 'let it expire at this RFC 3339 time').conflicts('for'))
    .option('--condition <name>', "let it count only while this one of the policy's conditions holds")
    .option('--params <json>', 'an object, which that condition reads as params', jsonObject);
}

/** The commands that each send one event. */
export function addChanges(program: Command): void {
  const eventCommand = (usage: string, help: Help): Command =>
    withDryRun(changeCommand(program, usage, help));

  const granting = eventCommand('grant <subject> <role> <resource>', {
    summary: 'give a role on a resource and all below it',
    examples: [
      'grant u_read editor ws_finance --for 8h',
      'grant --group auditors viewer org_acme',
      'grant --holders editor prj_apollo viewer doc_42',
      'grant u_read editor ws_finance --label on-call --from 2099-01-05T09:00:00Z --for 8h',
    ],
  });
  withTerms(withValidity(withSubject(granting)))
    .option('--label <label>', 'let it stand beside grants of the role that have another label, or none')
    .action(grant);

  const revoking = eventCommand('revoke <subject> <role> <resource>', {
    summary: 'take back a role that was granted on a resource',
    examples: ['revoke u_read viewer ws_finance', 'revoke --group auditors viewer org_acme'],
  });
  withTerms(withSubject(revoking))
    .option('--label <label>', 'only the grant with this label; by default all')
    .action(revoke);

  const linking = eventCommand('link <resource> <link> <to>', {
    summary: 'point a link from a resource to another, or to a principal; the link "parent" adds a parent',
    examples: ['link doc_42 parent prj_apollo', 'link doc_42 owner u_read'],
  });
  withValidity(linking).action(addLink);

  eventCommand('unlink <resource> <link> <to>', {
    summary: 'remove a link, or one parent',
    examples: ['unlink doc_42 parent prj_apollo', 'unlink doc_42 owner u_read'],
  })
    .option('--keep-blocks', "a parent's grants no longer come down, but its blocks do")
    .action(removeLink);

  eventCommand('migrate <workspace> <to>', {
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

  eventCommand('adopt <group>', {
    summary: "give a group's access to the members of a directory's group of the same name",
    examples: ['adopt finance', 'adopt acme/finance --dry-run'],
  }).action(adopt);

  eventCommand('erase <principal>', {
    summary: "end a person's access, and take their id and properties out of all that Sayso keeps",
    examples: ['erase ann@example.com --dry-run', 'erase ann@example.com --yes'],
  })
    .option('--yes', 'do it, though it cannot be undone')
    .action(erase);
}

function grant(id: string, role: string, resource: string, flags: RoleFlags & ValidityFlags): Promise<void> {
  const data = { ...granteeOf(id, flags), role, resource, label: flags.label, ...validityOf(flags) };
  return send(
    flags,
    { type: 'role.granted', data },
    `granted ${role} on ${resource} to ${nameOf(data)}${termsOf(data)}`,
  );
}

function revoke(id: string, role: string, resource: string, flags: RoleFlags): Promise<void> {
  const data = { ...granteeOf(id, flags), role, resource, label: flags.label };
  const done = `revoked ${role} on ${resource}${termsOf(data)} from ${nameOf(data)}`;
  return send(flags, { type: 'role.revoked', data }, done);
}

function addLink(resource: string, link: string, to: string, flags: ValidityFlags): Promise<void> {
  const data = { resource, link, to, ...validityOf(flags) };
  return send(flags, { type: 'link.added', data }, `linked ${resource} to its ${link} ${to}${termsOf(data)}`);
}

function removeLink(resource: string, link: string, to: string, flags: UnlinkFlags): Promise<void> {
  const data = { resource, link, to, keepBlocks: flags.keepBlocks };
  return send(flags, { type: 'link.removed', data }, `unlinked ${resource} from its ${link} ${to}`);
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

function erase(principal: string, flags: DryRunFlags & { yes?: true }): Promise<void> {
  if (!flags.yes && !isDryRun(flags))
    throw new Error('an erasure cannot be undone; pass --yes, or --dry-run to see what access it ends');
  return send(flags, { type: 'principal.erased', data: { principal } }, `erased ${principal}`);
}

/** The event has no time, so the server stamps it after every fact that it touches, and it always applies. */
export async function send(flags: TermsFlags, event: SaysoEvent, done: string): Promise<void> {
  const { onBehalfOf, precondition: preconditions } = flags;
  if (isDryRun(flags) && (onBehalfOf ?? preconditions) !== undefined)
    throw new Error('a preview does not judge --on-behalf-of or --precondition');
  if (isDryRun(flags)) return printPreview(flags, { events: [event] });
  const receipt = await clientOf(flags).send(event, {
    preconditions,
    ...(onBehalfOf !== undefined && { onBehalfOf }),
  });
  for (const { warning } of receipt.results) if (warning) note(`warning: ${warning}`);
  const isMisspelt = receipt.results.some(({ misspelt }) => misspelt);
  report(flags, receipt, [
    `${isMisspelt ? 'recorded as it is spelt, which is probably not what you meant' : done} (revision ${receipt.revision})`,
  ]);
  if (isMisspelt) process.exitCode = EXIT.failed;
}

function granteeOf(id: string, { group, holders, whoMay }: RoleFlags): Grantee {
  if (holders !== undefined) return { holders: { resource: id, role: holders } };
  if (whoMay !== undefined) return { holders: { resource: id, verb: whoMay } };
  return group ? { group: id } : { principal: id };
}

function validityOf({
  from,
  for: length,
  until,
  condition: name,
  params,
}: ValidityFlags): Omit<Terms, 'label'> {
  if (params && name === undefined) throw new Error('--params needs --condition');
  const start = from === undefined ? Date.now() : Date.parse(from);
  if (Number.isNaN(start)) throw new Error('--from must be an RFC 3339 time, such as 2027-01-31T09:00:00Z');
  return {
    startsAt: from,
    expiresAt: length === undefined ? until : new Date(start + length).toISOString(),
    condition: name === undefined ? undefined : { name, params },
  };
}
