// Random OpenFGA models, in their JSON form, with tuples. Some are not valid, and OpenFGA says which.

export const PEOPLE = ['user:0', 'user:1', 'user:2', 'bot:0'];
export const TYPES = ['team', 'folder', 'doc'];
export const RELATIONS = ['r0', 'r1', 'r2', 'r3'];
export const OBJECTS = [0, 1, 2].flatMap((id) => TYPES.map((type) => `${type}:${id}`));

const TUPLES = 60;

const parameter = (name, item) => ({
  type_name: `TYPE_NAME_${name}`,
  ...(item && { generic_types: [parameter(item)] }),
});

/** Each parameter's type, and the values that tuples and questions give it. */
const PARAMETERS = {
  amount: [parameter('INT'), [1, 5, '9']],
  limit: [parameter('INT'), [2, 5, 7]],
  ip: [parameter('IPADDRESS'), ['10.1.2.3', '::ffff:10.9.0.1', '2001:db8::1', '192.0.2.1']],
  ranges: [parameter('LIST', 'STRING'), [['10.0.0.0/8'], ['2001:db8::/32', '10.1.0.0/16'], []]],
  at: [parameter('TIMESTAMP'), ['2027-01-01T09:00:00Z', '2027-01-01T12:30:00+02:00']],
  spans: [parameter('MAP', 'DURATION'), [{ day: '10h' }, { day: '8h30m' }, { day: '11h', night: '0' }]],
};

const CONDITIONS = {
  within: ['amount <= limit', 'amount', 'limit'],
  inside: ['ranges.exists(range, ip.in_cidr(range))', 'ip', 'ranges'],
  early: ['at < timestamp("2027-01-01T00:00:00Z") + spans["day"]', 'at', 'spans'],
};

const typeOf = (id) => id.split(':')[0];

/** Mulberry32. */
function diceOf(seed) {
  const next = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return { chance: (odds) => next() < odds, pick: (items) => items[Math.floor(next() * items.length)] };
}

/** Without `cycles`, a tuple points only to an object that comes before its own. */
export function worldOf(seed, { exclusions, cycles }) {
  const { chance, pick } = diceOf(seed);
  const times = (count, make) => Array.from({ length: count }, make);
  const unique = (items, keyOf) => [...new Map(items.map((item) => [keyOf(item), item])).values()];
  const valuesOf = (names) => Object.fromEntries(names.map((name) => [name, pick(PARAMETERS[name][1])]));
  const maybeConditional = (kind) =>
    chance(0.25) ? { ...kind, condition: pick(Object.keys(CONDITIONS)) } : kind;

  function rewriteOf(leaves, depth) {
    if (depth === 0 || chance(0.25)) return leaves.splice(leaves.indexOf(pick(leaves)), 1)[0];
    const [left, right] = times(2, () => rewriteOf(leaves, depth - 1));
    if (!right) return left;
    const operator = pick(['union', 'union', 'intersection', ...(exclusions ? ['difference'] : [])]);
    return {
      [operator]: operator === 'difference' ? { base: left, subtract: right } : { child: [left, right] },
    };
  }

  function definitionOf(type) {
    const relations = { up: { this: {} } };
    const kinds = { up: times(2, () => maybeConditional({ type: pick(TYPES) })) };
    for (const [index, name] of RELATIONS.entries()) {
      const earlier = RELATIONS.slice(0, index);
      const from = (relation) => ({
        tupleToUserset: { tupleset: { relation: 'up' }, computedUserset: { relation } },
      });
      const leaves = [
        { this: {} },
        ...earlier.flatMap((relation) => [{ computedUserset: { relation } }, from(relation)]),
      ];
      const rewrite = rewriteOf(leaves, 2);
      relations[name] = chance(0.3) ? { union: { child: [rewrite, from(name)] } } : rewrite;
      if (!JSON.stringify(rewrite).includes('"this"')) continue;
      const other = () =>
        pick([
          { type: pick(['user', 'bot']) },
          { type: pick(['user', 'bot', 'team']), wildcard: {} },
          ...times(2, () => ({
            type: pick(TYPES),
            relation: pick(chance(0.8) ? [...earlier, name] : RELATIONS),
          })),
        ]);
      kinds[name] = [{ type: 'user' }, ...times(pick([0, 1, 2, 3]), other)].map(maybeConditional);
    }
    const metadata = Object.entries(kinds).map(([name, each]) => [
      name,
      { directly_related_user_types: unique(each, JSON.stringify) },
    ]);
    return { type, relations, metadata: { relations: Object.fromEntries(metadata) } };
  }

  const definitions = TYPES.map(definitionOf);

  function tupleOf() {
    const object = pick(OBJECTS);
    const { metadata } = definitions[TYPES.indexOf(typeOf(object))];
    const [relation, { directly_related_user_types: kinds }] = pick(Object.entries(metadata.relations));
    const kind = pick(kinds);
    const reachable = [...PEOPLE, ...OBJECTS.slice(0, cycles ? undefined : OBJECTS.indexOf(object))];
    const id = kind.wildcard
      ? `${kind.type}:*`
      : pick(reachable.filter((each) => typeOf(each) === kind.type));
    const user = kind.relation ? `${id}#${kind.relation}` : id;
    // OpenFGA refuses to store that a userset has its own relation.
    if (!id || user === `${object}#${relation}`) return [];
    const context = kind.condition && valuesOf(CONDITIONS[kind.condition].slice(1).filter(() => chance(0.5)));
    return [{ user, relation, object, ...(context && { condition: { name: kind.condition, context } }) }];
  }

  const conditions = Object.entries(CONDITIONS).map(([name, [expression, ...names]]) => [
    name,
    { name, expression, parameters: Object.fromEntries(names.map((each) => [each, PARAMETERS[each][0]])) },
  ]);
  return {
    model: {
      schema_version: '1.1',
      type_definitions: [{ type: 'user' }, { type: 'bot' }, ...definitions],
      conditions: Object.fromEntries(conditions),
    },
    tuples: unique(
      times(TUPLES, tupleOf).flat(),
      ({ user, relation, object }) => `${user} ${relation} ${object}`,
    ),
    context: valuesOf(Object.keys(PARAMETERS)),
  };
}
