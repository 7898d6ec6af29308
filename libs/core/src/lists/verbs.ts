import { compareBytewise } from '#api';
import { principalKey } from '../facts/keys.js';
import { powersAt } from '../read/access.js';
import { decide, pathFor } from '../read/decide.js';
import { subjectsOf } from '../read/groups.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { withSentFacts } from '../read/sent-facts.js';
import { cutTo, type Page, type Paging } from './page.js';

export type VerbQuery = Omit<Question, 'verb'>;

/** The verbs that the principal may do on the resource, in order. It needs no index. */
export function listVerbs(stored: World, asked: VerbQuery, { after = '', limit }: Paging, now: number): Page {
  const world = withSentFacts(stored, asked, now);
  const query = { ...asked, facts: asked.facts && [] };
  const { verbs, document } = world('policy');
  const path = pathFor(world, query);
  const subjects = [...subjectsOf(world, principalKey(query.principal), now).values()];
  const held = [...path.reach.values()].some(({ shares }) => shares.length > 0)
    ? [...verbs]
    : [...new Set([...powersAt(world, subjects, path, now).keys(), ...Object.keys(document.rules ?? {})])];
  const items: string[] = [];
  for (const verb of held.filter((each) => compareBytewise(each, after) > 0).sort(compareBytewise)) {
    if (decide(world, { ...query, verb }, now).allowed && items.push(verb) > limit) break;
  }
  return cutTo(limit, items);
}
