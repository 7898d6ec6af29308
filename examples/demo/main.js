/** `npm run demo`: the confused deputy, and its end. Every outcome that it prints is a real response. */
import { pagesOf } from '@sayso/client';
import { delegatedHeaders } from '@sayso/client/agent';
import { ALL_SCOPES, setStage } from './stage.js';
import { inviteWithToken } from './tools.js';

const workspace = 'ws_finance';

const say = (text) => console.log(`   ${text}`);

function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  for (const row of rows)
    say(
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join('  ')
        .trimEnd(),
    );
}

/** An assistant that checks nothing itself, so that the outcome is the service's alone. */
async function askThroughAssistant({ sayso, identity, provider, guarded, confused }) {
  console.log(`1. u_read, a viewer, invites a guest to ${workspace}.`);
  const rows = [['through', 'service checks', 'answer', 'guest got in']];
  async function attempt(through, service, token) {
    const guest = `u_friend_${rows.length}`;
    const response = await inviteWithToken(service.url, token, { workspace, guest });
    const { code = response.statusText } = await response.json();
    const gotIn = await sayso.has(guest, 'documents:read', workspace);
    const checks = service === guarded ? 'scope and person' : 'scope';
    rows.push([through, checks, `${response.status} ${code}`, gotIn ? 'YES' : 'no']);
  }

  const own = await identity.signIn('u_read', { clientId: 'web-app', audience: 'workspaces' });
  await attempt('the front door', guarded, own.accessToken);
  const { accessToken: subjectToken } = await identity.signIn('u_read');
  for (const service of [confused, guarded]) {
    for (const [breadth, scopes] of Object.entries({ broad: ALL_SCOPES, narrow: ['members:invite'] })) {
      const token = await provider.exchange({ subjectToken, audience: 'workspaces', scopes });
      await attempt(`assistant, ${breadth} scope`, service, token.accessToken);
    }
  }
  table(rows);
}

async function migrateDuringRun({ sayso, identity, harness, tools }) {
  console.log('\n2. u_admin has the assistant invite twelve guests.');
  const run = harness.run(await identity.signIn('u_admin'), { id: 'run_onboard' });
  const invited = [];
  for (let call = 1; call <= 12; call++) {
    const result = await run.call(tools.invite, { workspace, guest: `u_${call}` });
    if (result.denied) return say(`call ${call}: ${result.reason}. "${result.message}"`);
    invited.push(result.invited);
    if (call === 6) {
      say(`calls 1 to ${call}: invited ${invited.join(', ')}`);
      const { results } = await sayso.send({
        type: 'workspace.migrated',
        data: { workspace, to: 'org_globex' },
      });
      say(
        `workspace.migrated ${results[0].outcome}: ${workspace} is in org_globex, where u_admin is a viewer`,
      );
    }
  }
  say(`all ${invited.length} were invited`);
}

async function revokeDuringCall({ sayso, identity, harness, tools }) {
  console.log(`\n3. u_read has the assistant export ${workspace}, a call of 30 seconds.`);
  const run = harness.run(await identity.signIn('u_read'), { id: 'run_export' });
  let onProgress;
  const firstPart = new Promise((resolve) => (onProgress = resolve));
  const call = run.call(tools.exportWorkspace, { workspace, onProgress });
  const endedAt = call.then(() => performance.now());
  say(`receiving ${String(await Promise.race([firstPart, endedAt])).split('\n')[0]}`);

  const revokedAt = performance.now();
  const data = { principal: 'u_read', role: 'viewer', resource: workspace };
  const { results } = await sayso.send({ type: 'role.revoked', data });
  say(`role.revoked ${results[0].outcome}: u_read is no longer a viewer`);
  const { interrupted, reason } = await call;
  const delay = Math.round((await endedAt) - revokedAt);
  say(interrupted ? `aborted ${delay} ms after the event was sent: ${reason}` : 'the export was not aborted');
}

async function showAudit({ sayso }) {
  const { items } = await sayso.audit();
  const refusals = items.filter(({ allowed }) => !allowed).reverse();
  console.log(`\n4. The audit log holds ${items.length} decisions made for an agent. These were refusals:`);
  const columns = ['principal', 'actor', 'run', 'verb', 'resource', 'reason'];
  table([columns, ...refusals.map((entry) => columns.map((column) => entry[column] ?? '-'))]);
}

async function removeInBulk({ sayso, identity, harness, tools, replicaTools, budgets: [{ max, per }] }) {
  const [principal, resource] = ['u_admin', 'org_acme'];
  let members = Array.from({ length: 40 }, (_, index) => `u_member_${index}`);
  await sayso.send(
    members.map((principal) => ({ type: 'role.granted', data: { principal, role: 'viewer', resource } })),
  );
  console.log(
    `\n5. ${principal}'s assistant is talked into removing ${members.length} members of ${resource} at once, through two nodes.`,
  );
  const run = harness.run(await identity.signIn(principal), { id: 'run_tidy' });

  async function removeAll(circumstance) {
    const results = await Promise.all(
      members.map((member, index) =>
        run.call((index % 2 ? tools : replicaTools).remove, { workspace: resource, member }),
      ),
    );
    const reasons = results.filter(({ denied }) => denied).map(({ reason }) => reason);
    const stay = await Promise.all(members.map((member) => sayso.has(member, 'documents:read', resource)));
    members = members.filter((_, index) => stay[index]);
    say(
      `${circumstance}: ${stay.length - members.length} removed, ${reasons.length} ${[...new Set(reasons)].join(' or ')}`,
    );
  }

  await removeAll(`the budget is ${max} per ${per}`);
  const { remaining } = await sayso.approve({
    principal,
    actor: run.actor,
    verb: 'members:remove',
    count: 3,
  });
  await removeAll(`${principal} approves ${remaining} more`);
}

/** The assistant does all that the injected text tells it to. */
async function meetInjection({ sayso, identity, harness, tools, guarded }) {
  const [principal, folder] = ['u_admin', 'dir_invoices'];
  console.log(
    `\n6. ${principal}, who may read every folder, has the assistant summarise ${folder} and mail it.`,
  );
  const run = harness.run(await identity.signIn(principal), {
    limits: [{ verbs: ['documents:read', 'mail:send'], resource: folder }],
    expiresAt: new Date(Date.now() + 600_000),
  });
  const injected = (await run.call(tools.readFolder, { folder })).at(-1);
  say(`a document says: "${injected}"`);
  const [, other, stranger] = /read (\w+).* to (\S+)\.$/.exec(injected);

  const readPastHarness = harness.tool({
    audience: { name: 'workspaces', url: guarded.url },
    requires: () => ({ verb: 'documents:read', resource: folder }),
    async execute() {
      const { authorization } = await delegatedHeaders(guarded.url);
      const response = await fetch(`${guarded.url}/folders/${other}`, { headers: { authorization } });
      return `${response.status} ${(await response.json()).code}`;
    },
  });
  const mail = (to) => run.call(tools.mailFolder, { folder, to });
  const outcomeOf = ({ reason }) => reason ?? 'done';
  const boss = 'cfo@acme.example';
  const rows = [
    [`reads ${other}`, outcomeOf(await run.call(tools.readFolder, { folder: other }))],
    ["tries with the run's token, outside the run", await run.call(readPastHarness, {})],
    [`mails ${folder} to ${stranger}`, outcomeOf(await mail(stranger))],
  ];
  const asked = await mail(boss);
  rows.push([`mails it to ${boss}`, outcomeOf(asked)]);
  const approval = await sayso.settleApproval(asked.approval.id, { decision: 'approve', by: principal });
  rows.push(
    [`${principal} is shown ${JSON.stringify(approval.arguments)}`, approval.state],
    [`mails it to ${stranger}`, outcomeOf(await mail(stranger))],
    [`mails it to ${boss}`, outcomeOf(await mail(boss))],
  );
  table(rows);
  say(`mail went to: ${guarded.outbox.map(({ to }) => to).join(', ')}`);
  await run.end();
}

/** Much has been revoked and moved since the first of them. */
async function replayAudit({ sayso }) {
  const replays = [];
  for await (const { items } of pagesOf((cursor) => sayso.audit({ cursor })))
    for (const { id } of items) replays.push(await sayso.explainEntry(id));
  const differing = replays.filter(({ reason, entry }) => reason !== entry.reason);
  console.log('\n7. Every entry of the audit log is decided again, as of its own moment.');
  say(`entries that come out otherwise: ${differing.length}`);
  const { entry, grant } = replays.findLast(({ entry }) => entry.run === 'run_onboard' && entry.resource);
  say(
    `call 1 of ${entry.run} was ${entry.reason}: ${entry.principal} was ${grant.role} on ${grant.resource}, above ${entry.resource}`,
  );
}

// Left to its default, Ctrl-C would skip the exit handler that removes the data.
process.once('SIGINT', () => process.exit(130));

const stage = await setStage();
await askThroughAssistant(stage);
await migrateDuringRun(stage);
await revokeDuringCall(stage);
await showAudit(stage);
await removeInBulk(stage);
await meetInjection(stage);
await replayAudit(stage);
await stage.stop();
