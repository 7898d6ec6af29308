// A second world, in which a check has far to go: folders with two parents, nested groups, an intersection and an exclusion.
import { grant, read } from '../support/grants.js';
import { seeded, times } from './numbers.js';
import { grantToGroup, join, place } from './world.js';

const SIZE = { organisations: 50, documents: 50_000, users: 20_000, questions: 10_000 };
/** In each organisation, how many each level has, from the top. */
const [FOLDERS, GROUPS] = [
  [8, 16, 32, 64],
  [2, 4, 12],
];
/** What users' questions come to, in turn. Each kind of denial rests on one part of the rule alone. */
const OUTCOMES = ['allowed', 'no grant', 'allowed', 'no member', 'allowed', 'banned'];
const HOT_QUESTIONS = 300;

/** The peers' files have the same model. */
const POLICY = {
  roles: { viewer: { verbs: ['documents:read'] }, member: {}, banned: {} },
  links: ['org'],
  rules: { 'documents:read': '(granted and member of org) but not banned' },
};

const link = (resource, name, to) => ({ type: 'link.added', data: { resource, link: name, to } });

export const relationsWorldOf = (stage) =>
  stage.once('relations world', () => buildWorld(stage.options.scale));

function buildWorld(scale) {
  const size = Object.fromEntries(
    Object.entries(SIZE).map(([kind, count]) => [kind, Math.ceil(count * scale)]),
  );
  const below = seeded(3);
  const oneOf = (items) => items[below(items.length)];
  const twoOf = (items) => {
    const first = oneOf(items);
    return [first, oneOf(items.filter((item) => item !== first))];
  };
  const events = [];

  /** Each level's nodes. `above` has a node's own id and those of all its ancestors. */
  function levelsOf(prefix, widths, parentsAmong) {
    const levels = [];
    for (const [depth, width] of widths.entries()) {
      levels[depth] = times(width, (at) => {
        const [id, parents] = [`${prefix}_${depth}_${at}`, depth > 0 ? parentsAmong(levels[depth - 1]) : []];
        return { id, parents, above: new Set([id, ...parents.flatMap(({ above }) => [...above])]) };
      });
    }
    return levels;
  }

  const folderOfGroup = new Map();
  const organisations = times(size.organisations, (at) => {
    const id = `org_${at}`;
    const folders = levelsOf(`folder_${at}`, FOLDERS, twoOf);
    const groups = levelsOf(`group_${at}`, GROUPS, (level) => [oneOf(level)]);
    events.push(place(id));
    for (const folder of folders.flat()) {
      const [first, second] = folder.parents;
      events.push(place(folder.id, first?.id), ...(second ? [link(folder.id, 'parent', second.id)] : []));
    }
    for (const { id: subgroup, parents } of groups.flat()) {
      folderOfGroup.set(subgroup, oneOf(oneOf(folders)).id);
      events.push(grantToGroup(subgroup, folderOfGroup.get(subgroup)));
      for (const { id: group } of parents) events.push({ type: 'member.added', data: { group, subgroup } });
    }
    const documents = times(size.documents / size.organisations, (index) => ({
      id: `doc_${at}_${index}`,
      folder: folders.at(-1)[index % FOLDERS.at(-1)],
    }));
    for (const document of documents)
      events.push(place(document.id, document.folder.id), link(document.id, 'org', id));
    return { id, folders: folders.at(-1), groups: groups.at(-1), documents };
  });

  /** Adds a user to the world, and gives a question about them that has this outcome. */
  function addUser(user, outcome) {
    const organisation = oneOf(organisations);
    const [groups, own] = [twoOf(organisation.groups), oneOf(organisation.folders).id];
    const granted = [own, ...groups.flatMap(({ above }) => [...above].map((id) => folderOfGroup.get(id)))];
    const fitting = organisation.documents.filter(
      ({ folder }) => granted.some((id) => folder.above.has(id)) === (outcome !== 'no grant'),
    );
    if (fitting.length === 0) return addUser(user, outcome);
    const document = oneOf(fitting).id;
    events.push(grant(user, own, 'viewer'), ...groups.map(({ id }) => join(user, id)));
    if (outcome !== 'no member') events.push(grant(user, organisation.id, 'member'));
    if (outcome === 'banned') events.push(grant(user, document, 'banned'));
    return { check: read(user, document), allowed: outcome === 'allowed' };
  }

  const questions = times(size.users, (at) => addUser(`user_${at}`, OUTCOMES[at % OUTCOMES.length]));
  const wide = questions.slice(0, size.questions);
  return {
    name: 'relations',
    model: 'relations',
    policy: POLICY,
    events: () => events,
    wide,
    hot: wide.slice(0, HOT_QUESTIONS),
  };
}
