import { grant, read } from '../../support/grants.js';
import { verify } from '../load/index.js';
import { ratios, times } from '../numbers.js';
import { atLeast, atMost, percent, spread, whole } from '../report.js';
import { alternate, awake, rawOf, turn } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';

const define = (at, verbs) => ({ type: 'role.defined', data: { role: `role_${at}`, verbs } });

/** Whether checks slow down as customers define more roles. */
export async function roles(stage) {
  const [few, many] = [100, 100_000].map((count) => Math.ceil(count * stage.options.scale));
  const users = many / 10;
  const questions = times(users, (at) => ({ check: read(`user_custom_${at}`, 'doc_0'), allowed: true }));
  const systems = [];
  for (const count of [few, many]) {
    const sayso = await warmSayso(stage, { profile: `roles-${count}` });
    await awake(sayso, async () => {
      await sayso.api.sendAll(times(count, (at) => define(at, ['documents:read'])));
      await sayso.api.sendAll(
        times(users, (at) => grant(`user_custom_${at}`, 'ws_0', `role_${(7 * at) % count}`)),
      );
      await verify(sayso.endpoint, questions);
    });
    systems.push({ ...sayso, name: whole(count) });
  }
  const results = await alternate(stage, systems, (system) => turn(stage, system, questions));

  const large = systems[1];
  const misses = await awake(large, async () => {
    const before = await large.api.metric('sayso_cache_misses_total');
    await large.write(define(0, ['documents:read', 'documents:write']));
    await verify(large.endpoint, questions);
    return (await large.api.metric('sayso_cache_misses_total')) - before;
  });
  return {
    title: "Customers' roles",
    table: [['Roles', 'Checks a second'], ...results.map(({ name, each }) => [name, spread(each('rate'))])],
    notes: [`${whole(users)} users each hold one. In the larger store no two hold the same.`],
    targets: [
      atLeast(
        `Check rate kept with ${whole(many)} roles`,
        ratios(results[1].each('rate'), results[0].each('rate')),
        0.9,
        percent,
      ),
      atMost('Cache misses after one role is edited', misses, 1, whole),
    ],
    raw: { rounds: rawOf(results), misses },
  };
}
