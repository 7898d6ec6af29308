import assert from 'node:assert/strict';
import { startIssuer } from '../../support/issuer.js';
import { jsonHeaders } from '../load/http.js';
import { asking, load } from '../load/index.js';
import { median } from '../numbers.js';
import { ms, spread, under, whole } from '../report.js';
import { alternate, awake, rawOf } from '../rounds.js';
import { forkServer } from '../systems/floor.js';
import { warmSayso } from '../systems/sayso.js';
import { asAgent, worldOf } from '../world.js';

const USERS = 1000;

/** What the whole guard adds to a route: an agent's JWT, then a delegated check with both barriers and the audit. */
export async function guard(stage) {
  const { quick, seconds } = stage.options;
  const sayso = await warmSayso(stage, { profile: 'guard', env: (await stage.feed()).env });
  const issuer = await startIssuer({ alg: 'RS256' });
  stage.afterSection(issuer.stop);
  const settings = { url: sayso.server.url, key: sayso.key, issuer: issuer.url, audience: issuer.audience };
  const service = await forkServer(new URL('../systems/guarded-server.js', import.meta.url), [
    JSON.stringify(settings),
  ]);
  stage.afterSection(service.stop);

  const asked = worldOf(stage).wide.slice(0, 2 * USERS);
  const [questions, refused] = [
    asked.filter(({ allowed }) => allowed),
    asked.find(({ allowed }) => !allowed),
  ];
  const tokens = new Map();
  for (const { check } of [...questions, refused]) {
    tokens.set(check.principal, await issuer.mint({ sub: check.principal, scope: check.verb }));
  }
  const routeOf = (name, path) => ({
    name,
    server: sayso.server,
    endpoint: {
      transport: 'HTTP',
      url: service.url + path,
      headersOf: ({ principal }) => jsonHeaders(tokens.get(principal)),
      encode: ({ resource }) => JSON.stringify({ resource }),
    },
  });
  const routes = [routeOf('Open', '/open'), routeOf('Guarded', '/guarded')];

  await awake(sayso, async () => {
    await assert.rejects(
      asking(routes[1].endpoint, (ask) => ask(refused.check)),
      /originator_not_entitled/,
    );
    await load(routes[0].endpoint, questions, { seconds: 1, inFlight: 1 });
    // The service's compiler needs many requests, and the node's and Kafka's need many that share no barrier.
    const ofOneUser = { ...routes[1].endpoint, headers: routes[1].endpoint.headersOf(questions[0].check) };
    await load(ofOneUser, questions.slice(0, 1), { seconds: quick ? 1 : 10, inFlight: 16 });
    await load(sayso.endpoint, asAgent(questions), { seconds: quick ? 1 : 15, inFlight: 1 });
    await load(routes[1].endpoint, questions, { seconds: quick ? 1 : 5, inFlight: 1 });
  });
  const results = await alternate(stage, routes, ({ endpoint }) =>
    load(endpoint, questions, { seconds, inFlight: 1 }),
  );

  const [open, guarded] = results.map(({ each }) => each('p99Ms'));
  return {
    title: 'The guard',
    table: [
      ['Route', 'Requests a round', 'p50', 'p99'],
      ...results.map(({ name, each }) => [
        name,
        whole(median(each('count'))),
        spread(each('p50Ms'), ms),
        spread(each('p99Ms'), ms),
      ]),
    ],
    notes: [
      `One request at a time to an Express service, with the RS256 tokens of ${whole(questions.length)} users in turn.`,
    ],
    targets: [
      under(
        'Added by the guard at p99',
        guarded.map((p99, round) => p99 - open[round]),
        3,
        ms,
      ),
    ],
    raw: rawOf(results),
  };
}
