import { compareBytewise } from '#api';
import { principalKey } from '../facts/keys.js';
import { powersAt } from '../read/access.js';
import { decide, pathFor } from '../read/decide.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { subjectsOf } from '../read/walk.js';
import { cutTo, type Page, type Paging } from './page.js';

export type VerbQuery = Omit<Question, 'verb'>;

/** The verbs that the principal may do on the resource, in order. It needs no index. */
export function listVerbs(world: World, query: VerbQuery, { after = '', limit }: Paging, now: number): Page {
  const subjects = [...subjectsOf(world, principalKey(query.principal), now).values()];
  const held = [...powersAt(world, subjects, pathFor(world, query), now).keys()];
  const items: string[] = [];
  for (const verb of held.filter((each) => compareBytewise(each, after) > 0).sort(compareBytewise)) {
    if (decide(world, { ...query, verb }, now).allowed && items.push(verb) > limit) break;
  }
  return cutTo(limit, items);
}
