import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { go, type PageName } from './routes.js';
import { onSubmit } from './ui/form.js';

/** Principals, resources and runs are separate namespaces, so an id alone does not say which is meant. */
export function Lookup(): VNode {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    function focusOnSlash(event: KeyboardEvent): void {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    }
    addEventListener('keydown', focusOnSlash);
    return () => removeEventListener('keydown', focusOnSlash);
  }, []);

  return (
    <form class="lookup" role="search" onSubmit={onSubmit(({ kind, id }) => go(kind as PageName, { id }))}>
      <select name="kind" aria-label="Kind of id">
        <option value="principal">Principal</option>
        <option value="resource">Resource</option>
        <option value="run">Run</option>
      </select>
      <input
        ref={input}
        name="id"
        required
        aria-label="Id to look up"
        aria-keyshortcuts="/"
        placeholder="id (press /)"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <button>Look up</button>
    </form>
  );
}
