/* global document, Option */
// Invariant: text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const state = { tenant: '', next: null, shared: null };
const inTenant = (path) => `tenants/${encodeURIComponent(state.tenant)}/${path}`;
const grantsOf = (id) => `resources/${encodeURIComponent(id)}/grants`;

async function api(path, method = 'GET', body = undefined) {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) });
  const answer = response.status === 204 ? undefined : await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A listener that shows what went wrong. */
const action = (work) => async (event) => {
  event?.preventDefault();
  byId('problem').textContent = '';
  await work(event).catch((error) => (byId('problem').textContent = error.message));
};
const button = (label, work) => element('button', { onclick: action(work) }, label);
const fill = (id, items, partsOf) =>
  byId(id).replaceChildren(...items.map((item) => element('li', {}, ...partsOf(item))));
const onSubmit = (id, work) => (byId(id).onsubmit = action(({ target }) => work(new FormData(target))));

function showDocuments({ items, next = null }) {
  state.next = next;
  byId('next').disabled = !next;
  fill('documents', items, ({ id, title }) => [
    title,
    button(
      'Read',
      async () => (byId('text').textContent = (await api(`documents/${encodeURIComponent(id)}`)).body),
    ),
    button('Share', () => showSharing({ id, name: title })),
  ]);
}

async function showPage(after = {}) {
  showDocuments(await api(inTenant(`documents?${new URLSearchParams(after)}`)));
}

async function showFolders() {
  const { items } = await api(inTenant('folders'));
  const all = [{ id: state.tenant, name: `All of ${state.tenant}` }, ...items];
  fill('folders', all, (folder) => [folder.name, button('Share', () => showSharing(folder))]);
}

async function showSharing(shared) {
  byId('sharing').hidden = true;
  const { grants, roles } = await api(grantsOf(shared.id));
  state.shared = shared;
  byId('shared').textContent = `Who has access to ${shared.name}`;
  byId('grantable').replaceChildren(...roles.map((role) => new Option(role, role)));
  fill('grants', grants, ({ principal, role, resource }) => [
    `${principal} is ${role}`,
    resource === shared.id
      ? button('Remove', () => changeGrant('DELETE', { principal, role }))
      : ' (inherited)',
  ]);
  byId('sharing').hidden = false;
}

async function changeGrant(method, grant) {
  await api(grantsOf(state.shared.id), method, grant);
  await showSharing(state.shared);
}

async function showRoles() {
  const { items } = await api(inTenant('roles'));
  fill('roles', items, ({ role, gives, isOwn }) => [
    `${role}${isOwn ? '' : ' (built in)'}: ${gives.join(', ')}`,
  ]);
  const choiceOf = (value) =>
    element('label', {}, element('input', { type: 'checkbox', name: 'verbs', value }), value);
  byId('verbs').replaceChildren(...[...new Set(items.flatMap(({ gives }) => gives))].map(choiceOf));
  byId('editor').hidden = false;
}

async function signIn({ id, tenant }) {
  byId('sharing').hidden = byId('editor').hidden = true;
  byId('text').textContent = '';
  await api('session', 'POST', { person: id });
  state.tenant = tenant;
  const editing = showRoles().catch((error) => {
    if (error.status !== 403) throw error;
  });
  await Promise.all([showPage(), showFolders(), editing]);
}

byId('first').onclick = action(() => showPage());
byId('next').onclick = action(() => showPage(state.next));
onSubmit('share', (form) => changeGrant('POST', Object.fromEntries(form)));
onSubmit('ask', async (form) => {
  const { answer, sources } = await api(inTenant('assistant'), 'POST', Object.fromEntries(form));
  byId('text').textContent = answer;
  showDocuments({ items: sources });
});
onSubmit('create', async (form) => {
  await api('folders', 'POST', { parent: state.tenant, name: form.get('name') });
  await showFolders();
});
onSubmit('define', async (form) => {
  await api(inTenant('roles'), 'POST', { role: form.get('role'), verbs: form.getAll('verbs') });
  await showRoles();
});

await action(async () => {
  const people = await api('people');
  byId('person').append(...people.map(({ id, about }) => new Option(`${id}, ${about}`, id)));
  byId('person').onchange = action(({ target }) => signIn(people[target.selectedIndex]));
  await signIn(people[0]);
})();
