const LOWER_BOUNDS = ['minimum', 'exclusiveMinimum', 'minLength', 'minItems'];
const UPPER_BOUNDS = ['maximum', 'exclusiveMaximum', 'maxLength', 'maxItems'];

/**
 * What in `current` would break a program that was written against `released`. A request may only be taken more
 * widely, and an answer may only gain. Clients are told that an answer's enum may grow.
 */
export function breaksBetween(released, current) {
  const resolve = (document, node) =>
    node?.$ref
      ? resolve(
          document,
          node.$ref
            .split('/')
            .slice(1)
            .reduce((part, key) => part[key], document),
        )
      : node;

  /** A union or a list of types is its members. */
  function casesOf(document, schema = {}) {
    const resolved = resolve(document, schema);
    const members = resolved.anyOf ?? resolved.oneOf;
    if (members) return members.flatMap((member) => casesOf(document, member));
    return [resolved.type].flat().map((type) => ({
      ...resolved,
      type,
      enum: resolved.enum ?? ('const' in resolved ? [resolved.const] : undefined),
    }));
  }

  function schemaBreaks(old, now, at, isRequest) {
    const [olds, nows] = [casesOf(released, old), casesOf(current, now)];
    const compare = (one, other) =>
      isRequest ? caseBreaks(one, other, at, true) : caseBreaks(other, one, at, false);
    // Each old request has to fit a new case, and each new answer an old one.
    const [senders, takers] = isRequest ? [olds, nows] : [nows, olds];
    return senders.flatMap((sent) =>
      takers
        .map((taker) => compare(sent, taker))
        .reduce((least, next) => (next.length < least.length ? next : least)),
    );
  }

  function caseBreaks(old, now, at, isRequest) {
    const [sent, taken] = isRequest ? [old.type, now.type] : [now.type, old.type];
    if (taken !== undefined && sent !== taken && !(sent === 'integer' && taken === 'number'))
      return [`${at}: has another type`];
    const [mustHave, didHave] = (isRequest ? [now, old] : [old, now]).map(({ required = [] }) => required);
    return [
      ...mustHave
        .filter((name) => !didHave.includes(name))
        .map((name) => `${at}.${name}: ${isRequest ? 'is now required' : 'may now be absent'}`),
      ...Object.entries(old.properties ?? {}).flatMap(([name, schema]) =>
        now.properties?.[name]
          ? schemaBreaks(schema, now.properties[name], `${at}.${name}`, isRequest)
          : `${at}.${name}: is gone`,
      ),
      ...(old.items || now.items ? schemaBreaks(old.items, now.items, `${at}[]`, isRequest) : []),
      ...(typeof old.additionalProperties === 'object' && typeof now.additionalProperties === 'object'
        ? schemaBreaks(old.additionalProperties, now.additionalProperties, `${at}.*`, isRequest)
        : []),
      ...(isRequest ? narrowings(old, now).map((keyword) => `${at}: takes less by ${keyword}`) : []),
    ];
  }

  function contentBreaks(old = {}, now = {}, at, isRequest) {
    return Object.entries(old).flatMap(([type, { schema }]) =>
      now[type] ? schemaBreaks(schema, now[type].schema, at, isRequest) : `${at}: ${type} is gone`,
    );
  }

  function operationBreaks(old, now, line) {
    if (!now) return [`${line}: is gone`];
    const asObject = ({ parameters = [] }) => ({
      properties: Object.fromEntries(parameters.map((each) => [`${each.in} ${each.name}`, each.schema])),
      required: parameters.filter(({ required }) => required).map((each) => `${each.in} ${each.name}`),
    });
    return [
      // Each item is one way in.
      ...(waysInto(old).every((way) => waysInto(now).includes(way)) ? [] : [`${line}: needs another scope`]),
      ...schemaBreaks(asObject(old), asObject(now), `${line} parameters`, true),
      ...(now.requestBody && !old.requestBody ? [`${line}: needs a body`] : []),
      ...contentBreaks(old.requestBody?.content, now.requestBody?.content, `${line} body`, true),
      ...Object.entries(old.responses).flatMap(([status, response]) =>
        now.responses[status]
          ? contentBreaks(
              resolve(released, response).content,
              resolve(current, now.responses[status]).content,
              `${line} ${status}`,
              false,
            )
          : `${line} ${status}: is gone`,
      ),
    ];
  }

  return Object.entries(released.paths).flatMap(([path, operations]) =>
    Object.entries(operations).flatMap(([method, old]) =>
      operationBreaks(old, current.paths[path]?.[method], `${method.toUpperCase()} ${path}`),
    ),
  );
}

function narrowings(old, now) {
  return [
    ...LOWER_BOUNDS.filter((keyword) => (now[keyword] ?? -Infinity) > (old[keyword] ?? -Infinity)),
    ...UPPER_BOUNDS.filter((keyword) => (now[keyword] ?? Infinity) < (old[keyword] ?? Infinity)),
    ...['pattern', 'format'].filter((keyword) => now[keyword] !== undefined && now[keyword] !== old[keyword]),
    ...(now.enum && !old.enum?.every((value) => now.enum.includes(value)) ? ['enum'] : []),
    ...(now.additionalProperties === false && old.additionalProperties !== false
      ? ['additionalProperties']
      : []),
  ];
}

function waysInto({ security }) {
  return security.length > 0 ? security.map((way) => JSON.stringify(way)) : ['no key'];
}
