/** How the rules came out, step by step, with the grant or link behind each. */
import { LIMITS, PARENT, quote } from '#api';
import { type Fact, linkIn } from '../facts/fact.js';
import { idOf, type ResourceKey, resourceKey } from '../facts/keys.js';
import { Evaluation } from '../read/evaluation.js';
import { NO, UNKNOWN, YES } from '../read/truth.js';
import type { Rule } from '../rules/rule.js';
import { loadSurroundings } from '../write/endings.js';
import { obstacle, type Obstacle, type RuleStep, witnessOf } from './explanation.js';
import { conditionUnmet, lapseOf, nameOf } from './lapses.js';
import { type Inquiry, routesTo } from './routes.js';
import { Trace, type Visit } from './trace.js';

const OUTCOMES = { [YES]: 'met', [NO]: 'unmet', [UNKNOWN]: 'undecided' } as const;

export interface Steps {
  /** Absent if there was nothing to evaluate but the principal's roles. */
  readonly steps?: RuleStep[];
  /** Of a denial, if it is not merely the lack of a grant. */
  readonly cause?: Obstacle | undefined;
}

export async function stepsOfRule(inquiry: Inquiry, rule: Rule): Promise<Steps> {
  const { reader, question, now } = inquiry;
  const visits = await reader.read((world) => {
    const trace = new Trace(world, question, now);
    trace.allows(rule);
    return [...trace.visits()];
  });
  if (visits.every(({ node }) => node.rule === rule && rule.kind === 'granted')) return {};

  const steps: RuleStep[] = [];
  for (const visit of visits.slice(0, LIMITS.explainedSteps)) {
    const { node, depth } = visit;
    const text = node.isRequirement ? `requires ${node.rule.text}` : node.rule.text;
    steps.push({
      depth,
      rule: text,
      resource: idOf(node.key),
      outcome: OUTCOMES[node.truth],
      ...(await detailsOf(inquiry, visit)),
    });
  }
  const unmet = visits.find(({ node, depth }) => depth === 0 && node.truth !== YES)?.node;
  if (!unmet || (unmet.rule === rule && rule.kind === 'granted')) return { steps };
  const cause = unmet.isRequirement
    ? obstacle(
        'requirement_unmet',
        `${nameOf(unmet.key)} requires ${quote(unmet.rule.text)}, which is not met`,
      )
    : obstacle('rule_unmet', `the rule ${quote(rule.text)} is not met`);
  return { steps, cause };
}

async function detailsOf(inquiry: Inquiry, { node, parent, isCycle }: Visit): Promise<Partial<RuleStep>> {
  const { rule, key, truth } = node;
  const details: Partial<RuleStep> = {};
  const followed = parent?.rule.kind === 'of' && !node.isRequirement ? parent.rule.name : undefined;
  if (parent && followed !== undefined) {
    const link = (await linksOf(inquiry, parent.key, followed, key)).find(({ value }) => value !== null);
    details.link = { name: followed, ...witnessOf(link) };
  }
  if (rule.kind === 'granted' || rule.kind === 'role') {
    const [route] = await routesTo(inquiry, rule, key);
    const { memberships, grant, obstacle: inTheWay } = route ?? {};
    if (route && inTheWay?.kind !== 'role_lacks_verb')
      Object.assign(details, { memberships, grant }, inTheWay && { obstacle: inTheWay });
    const isBan =
      rule.kind === 'role' &&
      (await inquiry.reader.read((world) => world('policy').bans.roles.has(rule.name)));
    if (
      isBan &&
      truth === UNKNOWN &&
      (inTheWay?.kind === 'grant_ended' || inTheWay?.kind === 'not_inherited')
    )
      details.obstacle = {
        ...inTheWay,
        message: `${inTheWay.message}, but a ban counts until it is revoked`,
      };
  } else if (rule.kind === 'of' || rule.kind === 'link') {
    const to = rule.kind === 'link' ? resourceKey(inquiry.question.principal) : undefined;
    const links = await linksOf(inquiry, key, rule.name, to);
    const inTheWay = truth === YES ? undefined : await lapseAmong(inquiry, links, key);
    if (inTheWay) details.obstacle = inTheWay;
    else if (to && links[0]) details.link ??= { name: rule.name, ...witnessOf(links[0]) };
  }
  if (isCycle) details.obstacle = obstacle('cycle', 'it depends on itself');
  if (node.isObstructed) details.obstacle = await obstructionAt(inquiry, key);
  return details;
}

async function linksOf(
  { draft }: Inquiry,
  resource: ResourceKey,
  name: string,
  to: ResourceKey | undefined,
): Promise<Fact[]> {
  const links = (await draft.related('owner', [resource])).filter((fact) => {
    const link =
      linkIn(fact) ?? (fact.kind === 'parent' && fact.value ? { name: PARENT, to: fact.value } : undefined);
    return link?.name === name && (to ?? link.to) === link.to;
  });
  return links.sort((left, right) => right.stamp - left.stamp).slice(0, LIMITS.nearMisses);
}

async function lapseAmong(
  { reader, question, now, draft }: Inquiry,
  links: readonly Fact[],
  on: ResourceKey,
): Promise<Obstacle | undefined> {
  await loadSurroundings(draft, links);
  return reader.read((world) => {
    const evaluation = new Evaluation(world, question, now);
    const judge = evaluation.judgeAt(evaluation.placeOf(on));
    return links.map((link) => lapseOf(draft, link, now) ?? conditionUnmet(world, judge, link)).find(Boolean);
  });
}

function obstructionAt({ reader, question, now }: Inquiry, key: ResourceKey): Promise<Obstacle> {
  return reader.read((world) => {
    const evaluation = new Evaluation(world, question, now);
    const place = evaluation.placeOf(key);
    if (evaluation.isBlocked(place)) return obstacle('blocked', `the principal is blocked on ${nameOf(key)}`);
    return place.path.intact
      ? obstacle('requirement_unmet', `a requirement on or above ${nameOf(key)} is not met`)
      : obstacle(
          'resource_deleted',
          `${nameOf(key)} denies everyone: after a deletion, on a cycle or too deep`,
        );
  });
}
