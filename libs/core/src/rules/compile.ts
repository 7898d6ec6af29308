import { z } from 'zod';
import { messageOf, PARENT, type Place, type PolicyDocument, quote, SaysoError } from '#api';
import { nearMatch } from '../spelling.js';
import { type Bans, bansAmong } from './bans.js';
import { parseRule } from './parse.js';
import { partsOf, type Rule } from './rule.js';

export interface Rules {
  /** For every verb. One that has no rule in the policy has `granted`. */
  readonly rules: ReadonlyMap<string, Rule>;
  /** By the type of resource. */
  readonly requirements: ReadonlyMap<string, Rule>;
  readonly links: ReadonlySet<string>;
  readonly bans: Bans;
}

/** `inRoles` are the verbs that roles list. */
export function* compilingRules(
  document: PolicyDocument,
  inRoles: ReadonlySet<string>,
): Generator<undefined, Rules> {
  const written = Object.entries(document.rules ?? {});
  const verbs = new Set([...inRoles, ...written.map(([verb]) => verb)]);
  const links = new Set([PARENT, ...(document.links ?? [])]);

  function kindOf(name: string): 'verb' | 'role' | 'link' {
    if (verbs.has(name)) return 'verb';
    const isRole = Object.hasOwn(document.roles, name);
    if (isRole && links.has(name)) throw new Error(`${quote(name)} is both a role and a link`);
    if (isRole || links.has(name)) return isRole ? 'role' : 'link';
    throw unknown(name, 'no verb, role or link', [...verbs, ...Object.keys(document.roles), ...links]);
  }

  function requireLink(name: string): void {
    if (!links.has(name)) throw unknown(name, 'not in "links"', links);
  }

  function ruleOf(source: string, verb: string | undefined, place: Place): Rule {
    try {
      const rule = parseRule(source, { verb, kindOf, requireLink });
      const parts = partsOf(rule);
      if (parts.some((part) => part.kind === 'link' && part.name === PARENT))
        throw new Error(`"${PARENT}" can only follow "of"`);
      // Otherwise the verb in a role's list would be ignored.
      if (verb !== undefined && inRoles.has(verb) !== parts.some(({ kind }) => kind === 'granted')) {
        throw new Error(
          inRoles.has(verb)
            ? 'a role lists this verb, so its rule must say where "granted" counts'
            : 'it has "granted", but no role lists this verb',
        );
      }
      return rule;
    } catch (error) {
      throw new SaysoError('invalid_policy', `${z.core.toDotPath(place)}: ${messageOf(error)}`, { place });
    }
  }

  const rules = new Map<string, Rule>();
  for (const name of inRoles) rules.set(name, { kind: 'granted', name, text: 'granted' });
  for (const [verb, source] of written) {
    rules.set(verb, ruleOf(source, verb, ['rules', verb]));
    yield;
  }
  const requirements = new Map<string, Rule>();
  for (const [type, source] of Object.entries(document.requires ?? {})) {
    requirements.set(type, ruleOf(source, undefined, ['requires', type]));
    yield;
  }
  const bans = bansAmong([...rules.values(), ...requirements.values()], document);
  return { rules, requirements, links, bans };
}

function unknown(name: string, what: string, known: Iterable<string>): Error {
  const match = nearMatch(name, known);
  return new Error(
    `${quote(name)} is ${what}${match === undefined ? '' : `; did you mean ${quote(match)}?`}`,
  );
}
