import { NO_RESOURCE } from '@sayso/client/agent';

/** The assistant's tools, for the workspace service at `url`. */
export function toolsOf(harness, url) {
  const audience = { name: 'workspaces', url };
  return {
    invite: harness.tool({
      audience,
      requires: ({ workspace }) => ({ verb: 'members:invite', resource: workspace }),
      whenDenied: 'An admin must invite into this workspace.',
      execute: (args, { fetch }) => fetch(...invitation(args)).then(jsonOf),
    }),

    remove: harness.tool({
      audience,
      requires: ({ workspace }) => ({ verb: 'members:remove', resource: workspace }),
      execute({ workspace, member }, { fetch }) {
        const path = `/workspaces/${encodeURIComponent(workspace)}/members/${encodeURIComponent(member)}`;
        return fetch(path, { method: 'DELETE' }).then(jsonOf);
      },
    }),

    exportWorkspace: harness.tool({
      audience,
      requires: ({ workspace }) => ({ verb: 'documents:read', resource: workspace }),
      async execute({ workspace, onProgress }, { fetch }) {
        const { body } = accepted(await fetch(`/workspaces/${encodeURIComponent(workspace)}/export`));
        let text = '';
        for await (const part of body.pipeThrough(new TextDecoderStream())) {
          text += part;
          onProgress?.(part);
        }
        return text;
      },
    }),

    readFolder: harness.tool({
      audience,
      requires: ({ folder }) => ({ verb: 'documents:read', resource: folder }),
      execute: ({ folder }, { fetch }) => fetch(`/folders/${encodeURIComponent(folder)}`).then(jsonOf),
    }),

    mailFolder: harness.tool({
      audience,
      requires: ({ folder }) => ({ verb: 'mail:send', resource: folder }),
      execute({ folder, to }, { fetch }) {
        const request = {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify({ to }),
        };
        return fetch(`/folders/${encodeURIComponent(folder)}/mail`, request).then(jsonOf);
      },
    }),

    searchEmployees: harness.tool({
      audience,
      requires: () => ({ verb: 'employees:read', resource: NO_RESOURCE }),
      optionalScopes: ['salaries:read'],
      filter: (employee) => employee.id,
      execute: ({ title }, { fetch }) => fetch(`/employees?${new URLSearchParams({ title })}`).then(jsonOf),
    }),

    readSalary: harness.tool({
      audience,
      requires: ({ employee }) => ({ verb: 'salaries:read', resource: employee }),
      execute: ({ employee }, { fetch }) =>
        fetch(`/employees/${encodeURIComponent(employee)}/salary`).then(jsonOf),
    }),
  };
}

/** What an agent without the harness does: it sends the invitation with whatever token it holds. */
export function inviteWithToken(url, accessToken, args, headers = {}) {
  const [path, request] = invitation(args, { ...headers, authorization: `Bearer ${accessToken}` });
  return fetch(url + path, request);
}

function invitation({ workspace, guest }, headers = {}) {
  return [
    `/workspaces/${encodeURIComponent(workspace)}/members`,
    {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify({ guest }),
    },
  ];
}

function accepted(response) {
  if (response.ok) return response;
  throw new Error(`The workspace service answered ${response.status}.`);
}

function jsonOf(response) {
  return accepted(response).json();
}
