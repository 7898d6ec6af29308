import { useLayoutEffect, useState } from 'preact/hooks';
import { type Query, queryString } from './api/http.js';

export type PageName = 'decisions' | 'principal' | 'resource' | 'run' | 'why' | 'migration' | 'operations';

export type Params = Readonly<Partial<Record<string, string>>>;

export interface PageProps {
  params: Params;
}

export interface Route extends PageProps {
  page: string;
  /** Differs on each visit, so that asking the same thing again gets a new answer. */
  visit: number;
}

/** All of a view's state is in the fragment, which makes it a link and keeps ids out of proxies' logs. */
export const linkTo = (page: PageName, params: Query = {}): string => `#/${page}${queryString(params)}`;

export function go(page: PageName, params: Query): void {
  const link = linkTo(page, params);
  if (link === location.hash) dispatchEvent(new HashChangeEvent('hashchange'));
  else location.hash = link;
}

export function useRoute(): Route {
  const [route, setRoute] = useState(() => routeAt(0));
  useLayoutEffect(() => {
    const follow = (): void => setRoute(({ visit }) => routeAt(visit + 1));
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}

function routeAt(visit: number): Route {
  const [, page = 'decisions', query] = /^#\/([^?]+)(.*)/.exec(location.hash) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)), visit };
}
