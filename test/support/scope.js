import { CUSTOMERS_ROLE, EXPIRED, PRINCIPALS, RESOURCES, TICKS, VERBS } from './histories.js';

const ID_FIELDS = [
  'principal',
  'group',
  'subgroup',
  'resource',
  'parent',
  'workspace',
  'to',
  'run',
  'actor',
  'under',
];
const PLACES = [
  ...[...RESOURCES, '*'].map((resource) => ({ resource })),
  { resource: 'unregistered', parent: RESOURCES[2] },
  { resource: RESOURCES[1], parent: RESOURCES[3] },
];

let scopes = 0;

/** Ids and a second of time that no other history uses, so that many can share a running service. */
export class Scope {
  #prefix = `${++scopes}|`;
  #second;
  #issuedAt;
  #checks;

  constructor(startMs = Date.UTC(2020, 0, 1) + scopes * 1000) {
    this.#second = new Date(startMs).toISOString().slice(0, 19);
    // Amid the stamps, unless those are ahead of the clock and so of an untimed `sessions.revoked`.
    this.#issuedAt = startMs < Date.now() ? this.#time(TICKS / 2 + 2) : EXPIRED;
  }

  /** Every scope shares the two ids `*`. These events end what earlier scopes said of them. */
  get opening() {
    return [
      { type: 'group.deleted', time: this.#time(0), data: { group: '*' } },
      { type: 'resource.deleted', time: this.#time(0), data: { resource: '*' } },
      { type: 'resource.upserted', time: this.#time(1), data: { resource: '*', type: 'folder' } },
    ];
  }

  get principals() {
    return PRINCIPALS.map((principal) => this.#prefix + principal);
  }

  get checks() {
    return (this.#checks ??= PRINCIPALS.flatMap((principal) => [
      ...VERBS.flatMap((verb) => PLACES.map((place) => this.#rename({ principal, verb, ...place }))),
      ...this.#delegationsOf(principal).map((delegation, index) => ({
        ...this.#rename({ principal, verb: VERBS[index === 0 ? 1 : 0], ...PLACES[index] }),
        delegation: this.#rename(delegation),
      })),
    ]));
  }

  /** Generated events as a sender would write them. One without a tick is untimed. */
  events(history) {
    return history.map(({ type, data, tick, id }) => ({
      type,
      data: this.#rename(data),
      ...(tick !== undefined && { time: this.#time(tick + 2) }),
      ...(id !== undefined && { id, source: this.#prefix }),
    }));
  }

  /** From every way to be denied down to none. The other principal, whom events suspend, is an agent. */
  #delegationsOf(principal) {
    const other = PRINCIPALS.find((id) => id !== principal);
    const bare = { actor: 'agent', scopes: [VERBS[0]] };
    const issued = { ...bare, issuedAt: this.#issuedAt };
    const running = { ...issued, run: 'run' };
    return [
      { ...running, actor: other },
      { ...running, actor: other },
      { ...running, priorActors: ['agent', this.#prefix + other] },
      running,
      issued,
      bare,
    ];
  }

  #time(microsecond) {
    return `${this.#second}.${String(microsecond).padStart(6, '0')}Z`;
  }

  #rename(fields) {
    const isId = (key, value) =>
      value === CUSTOMERS_ROLE || (ID_FIELDS.includes(key) && value != null && value !== '*');
    return Object.fromEntries(
      Object.entries(fields).map(([key, value]) => [key, isId(key, value) ? this.#prefix + value : value]),
    );
  }
}
