import type { FunctionComponent, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { closeSession } from './api/session.js';
import { Lookup } from './lookup.js';
import { DecisionsPage } from './pages/decisions.js';
import { MigrationPage } from './pages/migration.js';
import { OperationsPage } from './pages/operations.js';
import { PrincipalPage } from './pages/principal.js';
import { ResourcePage } from './pages/resource.js';
import { RunPage } from './pages/run.js';
import { WhyPage } from './pages/why.js';
import { linkTo, type PageName, type PageProps, type Route, useRoute } from './routes.js';
import { Heading } from './ui/panel.js';

const TABS: readonly { name: PageName; label: string; Content: FunctionComponent<PageProps> }[] = [
  { name: 'decisions', label: 'Decisions', Content: DecisionsPage },
  { name: 'why', label: 'Explain', Content: WhyPage },
  { name: 'migration', label: 'Migration', Content: MigrationPage },
  { name: 'operations', label: 'Operations', Content: OperationsPage },
];

const PAGES_OF_AN_ID = new Map<string, FunctionComponent<PageProps & { id: string }>>([
  ['principal', PrincipalPage],
  ['resource', ResourcePage],
  ['run', RunPage],
]);

export function Shell(): VNode {
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  // As after loading a page, the keyboard and a screen reader start from the new content.
  useLayoutEffect(() => main.current?.focus({ preventScroll: true }), [route]);

  return (
    <>
      <header class="top">
        <a class="brand" href={linkTo('decisions')}>
          Sayso
        </a>
        <nav aria-label="Pages">
          {TABS.map(({ name, label }) => (
            <a href={linkTo(name)} aria-current={name === route.page ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <Lookup />
        <button class="plain" onClick={() => closeSession('closed')}>
          Sign out
        </button>
      </header>
      <main key={route.visit} ref={main} tabIndex={-1}>
        <Page {...route} />
      </main>
    </>
  );
}

function Page({ page, params }: Route): VNode {
  const tab = TABS.find(({ name }) => name === page);
  if (tab) return <tab.Content params={params} />;
  const OfId = PAGES_OF_AN_ID.get(page);
  if (OfId && params.id) return <OfId id={params.id} params={params} />;
  return <Heading title="No such page" about="The link may have been cut short." />;
}
