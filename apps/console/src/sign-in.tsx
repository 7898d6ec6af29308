import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { call, hasCode } from './api/http.js';
import { openSession } from './api/session.js';
import { Failure } from './ui/states.js';

export function SignIn({ wasRevoked }: { wasRevoked: boolean }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [failure, setFailure] = useState<unknown>();
  useLayoutEffect(() => {
    document.title = 'Sign in · Sayso';
    input.current?.focus();
  }, []);

  function submit(event: Event): void {
    event.preventDefault();
    signIn(input.current?.value.trim() ?? '').catch(setFailure);
  }

  return (
    <main class="sign-in">
      <form class="panel" onSubmit={submit}>
        <h1 class="brand">Sayso</h1>
        {wasRevoked && (
          <p class="note warn" role="alert">
            You were signed out: the node no longer accepts that key.
          </p>
        )}
        <label>
          API key
          <input ref={input} type="password" required pattern="\s*[!-~]+\s*" autocomplete="off" />
        </label>
        {failure !== undefined && <Failure error={failure} />}
        <button class="primary">Sign in</button>
        <p class="quiet">
          It is kept in this tab only. A key with the scopes <code>check</code> and <code>audit</code> is
          enough to look around.
        </p>
      </form>
    </main>
  );
}

async function signIn(key: string): Promise<void> {
  await call('GET /v1/policy', { key }).catch((error: unknown) => {
    // Only a key that is in force can lack a scope.
    if (!hasCode(error, 'forbidden')) throw error;
  });
  openSession(key);
}
