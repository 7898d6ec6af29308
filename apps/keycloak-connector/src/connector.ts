import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { Sayso, type SaysoOptions } from '#client';
import { Transport } from '#client/http';
import { type Log, Trouble } from '#log';
import { createLog, logWritten, readSettings } from '#settings';
import { AdminApi, UnavailableError } from './admin-api.js';
import { doubtDifferences } from './compare.js';
import { type KeycloakFlags, sourceOf, stateFileOf } from './flags.js';
import { Follower, latestEventTime } from './follower.js';
import { listAllGroups, listRoles, listUsers, subjectsOf } from './listings.js';
import { Mirror } from './mirror.js';
import { Realm } from './realm.js';
import { Routine } from './routine.js';
import { State } from './state.js';
import { kafkaTarget, serviceTarget, type Target } from './target.js';

const QUICK_RETRY_MS = 1000;
const SLOW_RETRY_MS = 60_000;

const NOTHING_TO_COMPARE =
  'the state file is new and no service is set, so what an earlier connector published cannot be removed; ' +
  'set SAYSO_URL and SAYSO_KEY if there was one';

interface Parts {
  readonly source: string;
  readonly api: AdminApi;
  readonly state: State;
  readonly target: Target;
  readonly service: Transport | undefined;
  readonly log: Log;
}

/** `connection` is called only if the service is needed, since it fails without a key. */
export async function runConnector(flags: KeycloakFlags, connection: () => SaysoOptions): Promise<never> {
  const signalled = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  const settings = readSettings({ dataDir: flags.dataDir }, process.env);
  const [source, api] = [sourceOf(flags), new AdminApi(flags)];
  const to = flags.to ?? (settings.kafkaBrokers ? 'kafka' : 'service');
  const target =
    to === 'kafka' ? kafkaTarget(source, settings, flags.timeout) : serviceTarget(new Sayso(connection()));
  const service =
    to === 'service' || flags.url || process.env.SAYSO_URL ? new Transport(connection()) : undefined;
  const state = new State(stateFileOf(flags, settings.dataDir));
  state.bindTo('source', source);
  const log = await createLog(settings);

  log.info({ source, to }, 'starting');
  await Promise.race([signalled, keepInStep(flags, { source, api, state, target, service, log })]);
  log.info('stopped');
  await logWritten();
  // Nothing is waited for: what was on its way is recorded as in doubt, and the next start sends it.
  state.close();
  process.exit();
}

/** Three routines side by side, so that neither a long one nor a failing one holds up a revocation. */
async function keepInStep(flags: KeycloakFlags, parts: Parts): Promise<void> {
  const { source, api, state, target, service, log } = parts;
  const realm = new Realm(api, state, log);
  const latest = await onceAvailable(log, async () => {
    // Each of these needs one of the client's three roles.
    const time = await latestEventTime(api);
    await api.get('/users/count', z.number());
    await realm.settings();
    return time;
  });
  if (state.note('cursor') === undefined) {
    state.setNote('cursor', latest);
    if (!service) log.warn(NOTHING_TO_COMPARE);
  }

  const mirror = new Mirror(source, realm, state, target, log);
  const often = { everyMs: flags.poll, longestRetryMs: QUICK_RETRY_MS };
  const seldom = { everyMs: flags.reconcile, longestRetryMs: Math.min(flags.reconcile, SLOW_RETRY_MS) };
  const following = new Routine(log, { purpose: 'follow admin events', ...often });
  const reconciling = new Routine(log, { purpose: 'reconcile', ...seldom });
  const comparing = new Routine(log, { purpose: 'compare with the service', ...seldom });
  const follower = new Follower(api, state, mirror, () => reconciling.hasten());

  await Promise.all([
    following.run(async () => {
      await follower.poll();
      if (follower.isBehind) following.hasten();
    }),
    reconciling.run(async () => {
      const listed = [await listRoles(api), await listAllGroups(api), await listUsers(api)].flat();
      // A listing only finds what is new. Each subject is read by itself, and only that can show it deleted.
      await mirror.refresh([...state.subjects(), ...subjectsOf(listed)]);
      log.info({ listed: listed.length }, 'reconciled');
    }),
    service &&
      comparing.run(async () => {
        const subjects = await doubtDifferences(source, state, service, realm);
        await mirror.refresh(subjects);
        log.info({ differences: subjects.length }, 'compared');
      }),
  ]);
}

/** An outage at the start is waited out, while a wrong setting ends the command. */
async function onceAvailable<Result>(log: Log, ask: () => Promise<Result>): Promise<Result> {
  const outage = new Trouble(log, { began: 'waiting for Keycloak', ended: 'Keycloak is there' });
  for (;;) {
    try {
      const result = await ask();
      outage.set(undefined);
      return result;
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      outage.set(error.message);
      await sleep(QUICK_RETRY_MS);
    }
  }
}
