/** What the product holds at its start. All of it is made up. */
export const TENANTS = ['acme', 'globex'];

export const PEOPLE = [
  { id: 'ada', tenant: 'acme', about: 'the only admin of Acme' },
  { id: 'bob', tenant: 'acme', about: "a viewer of Acme's handbook" },
  { id: 'gus', tenant: 'globex', about: 'the only admin of Globex' },
];

export const FOLDERS = [
  { id: 'acme/handbook', tenant: 'acme', name: 'Handbook', size: 100 },
  { id: 'acme/finance', tenant: 'acme', name: 'Finance', size: 700 },
  { id: 'acme/legal', tenant: 'acme', name: 'Legal', size: 700 },
  { id: 'globex/research', tenant: 'globex', name: 'Research', size: 100 },
];

const TOPICS = ['Travel', 'Hiring', 'Security', 'Pricing', 'Office', 'Training', 'Supplier'];
const KINDS = ['budget', 'policy', 'review', 'plan', 'contract'];
const CITIES = ['Lisbon', 'Osaka', 'Nairobi'];

export const DOCUMENTS = FOLDERS.flatMap(({ id: folder, tenant, size }, place) =>
  Array.from({ length: size }, (_, index) => {
    const [topic, kind, city] = [TOPICS, KINDS, CITIES].map((words) => words[index % words.length]);
    const number = 1000 * (place + 1) + index;
    const body = `${topic} ${kind} ${number} applies in ${city}.`;
    return { id: `${tenant}/doc-${number}`, tenant, folder, title: `${topic} ${kind} ${number}`, body };
  }),
);

const event = (type, data) => ({ type, data });

/** Sayso hears of two documents only: one that is shared with Bob, and one that is kept from him. */
export const EVENTS = [
  ...TENANTS.map((resource) => event('resource.upserted', { resource, type: 'tenant' })),
  ...FOLDERS.map(({ id, tenant }) =>
    event('resource.upserted', { resource: id, type: 'folder', parent: tenant }),
  ),
  event('role.granted', { principal: 'ada', role: 'admin', resource: 'acme' }),
  event('role.granted', { principal: 'gus', role: 'admin', resource: 'globex' }),
  event('role.granted', { principal: 'bob', role: 'viewer', resource: 'acme/handbook' }),
  event('resource.upserted', { resource: 'acme/doc-2000', type: 'document', parent: 'acme/finance' }),
  event('role.granted', { principal: 'bob', role: 'viewer', resource: 'acme/doc-2000' }),
  event('resource.upserted', { resource: 'acme/doc-1000', type: 'document', parent: 'acme/handbook' }),
  event('access.blocked', { principal: 'bob', resource: 'acme/doc-1000' }),
];
