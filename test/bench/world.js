import { grant, read } from '../support/grants.js';
import { seeded, times } from './numbers.js';

const SIZE = { organisations: 50, workspaces: 1000, documents: 100_000, users: 20_000, groups: 500 };
const WORKSPACES_PER_GROUP = 4;
/** More than one user can read, so that even a small world has denials. */
const FEWEST_WORKSPACES = 40;
const [QUESTIONS, HOT_QUESTIONS] = [10_000, 300];

/** An id begins with its type, as in `doc_7`. SpiceDB takes no type name as short as `ws`. */
export const typeOf = (id) => (id.startsWith('ws_') ? 'workspace' : id.split('_')[0]);

export const place = (resource, parent) => ({
  type: 'resource.upserted',
  data: { resource, type: typeOf(resource), parent },
});

export const join = (principal, group) => ({ type: 'member.added', data: { principal, group } });

export const grantToGroup = (group, resource) => ({
  type: 'role.granted',
  data: { group, role: 'viewer', resource },
});

/** The same questions, as an agent asks them. */
export const asAgent = (questions) =>
  questions.map(({ check, allowed }) => ({
    check: {
      ...check,
      delegation: { actor: 'assistant', scopes: [check.verb], run: `run_${check.principal}` },
    },
    allowed,
  }));

/** The world that all systems share, or one `multiple` times its size. */
export function worldOf(stage, multiple = 1) {
  const { scale } = stage.options;
  return stage.once(`world ${multiple}`, () => ({
    name: `plain ${multiple}`,
    model: 'plain',
    ...buildWorld(scale * multiple, QUESTIONS * scale),
  }));
}

function buildWorld(scale, questionCount) {
  const size = Object.fromEntries(
    Object.entries(SIZE).map(([kind, count]) => [kind, Math.ceil(count * scale)]),
  );
  size.workspaces = Math.max(size.workspaces, FEWEST_WORKSPACES);
  const below = seeded(1);
  const workspace = () => below(size.workspaces);
  const two = (limit) => {
    const first = below(limit);
    return [first, (first + 1 + below(limit - 1)) % limit];
  };
  const groups = times(size.groups, () => [...new Set(times(WORKSPACES_PER_GROUP, workspace))]);
  const users = times(size.users, () => ({ groups: two(size.groups), workspaces: two(size.workspaces) }));

  function* events() {
    for (let at = 0; at < size.organisations; at++) yield place(`org_${at}`);
    for (let at = 0; at < size.workspaces; at++) yield place(`ws_${at}`, `org_${at % size.organisations}`);
    for (let at = 0; at < size.documents; at++) yield place(`doc_${at}`, `ws_${at % size.workspaces}`);
    for (const [index, held] of groups.entries())
      yield* held.map((at) => grantToGroup(`group_${index}`, `ws_${at}`));
    for (const [index, user] of users.entries()) {
      yield* user.workspaces.map((at) => grant(`user_${index}`, `ws_${at}`, 'editor'));
      yield* user.groups.map((at) => join(`user_${index}`, `group_${at}`));
    }
  }

  /** Each is about another user, and every other one is allowed. */
  const ask = (count) =>
    times(count, (index) => {
      const asker = Math.floor((index * size.users) / count);
      const readable = [...users[asker].workspaces, ...users[asker].groups.flatMap((group) => groups[group])];
      const allowed = index % 2 === 0;
      let at = readable[below(readable.length)];
      while (!allowed && readable.includes(at)) at = workspace();
      const document = at + size.workspaces * below(size.documents / size.workspaces);
      return { check: read(`user_${asker}`, `doc_${document}`), allowed };
    });

  const wide = ask(questionCount);
  return { size, events, ask, wide, hot: wide.slice(0, HOT_QUESTIONS) };
}
