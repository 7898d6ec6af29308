import type { ResourceKey } from '../facts/keys.js';
import { Evaluation, type Place } from '../read/evaluation.js';
import { type Truth, UNKNOWN, YES } from '../read/truth.js';
import type { Rule } from '../rules/rule.js';

/** One rule, evaluated on one resource. */
export interface Node {
  readonly rule: Rule;
  readonly key: ResourceKey;
  truth: Truth;
  children: Node[];
  /** It is true there, but a block, a broken path or a requirement keeps it from counting. */
  isObstructed?: boolean;
  isRequirement?: boolean;
}

export interface Visit {
  readonly node: Node;
  readonly parent: Node | undefined;
  readonly depth: number;
  /** It was still being evaluated when it was asked for. */
  readonly isCycle: boolean;
}

const nameOf = ({ rule, key }: Node): string => `${rule.kind}\t${rule.text}\t${key}`;

/** An evaluation that keeps its steps. */
export class Trace extends Evaluation {
  private top: Node[] = [];
  /** A goal that is recalled has no steps of its own, so it borrows these. */
  private readonly workedOut = new Map<string, Node>();

  /** The steps that bear on the outcome, from the top down. None is expanded twice. */
  *visits(nodes = this.top, parent?: Node, depth = 0, told = new Set<string>()): Generator<Visit> {
    // Where a cycle took several rounds, the last one counts.
    for (const found of new Map(nodes.map((each) => [nameOf(each), each])).values()) {
      const isChoice = parent !== undefined && parent.rule.kind !== 'and' && parent.rule.kind !== 'but not';
      if (isChoice && parent.truth === YES && found.truth !== YES) continue;
      const name = nameOf(found);
      const source = found.children.length > 0 ? found : this.workedOut.get(name);
      const [only, ...others] = source?.children ?? [];
      // A verb without a rule is the same as its `granted`.
      const isPlain = found.rule.kind === 'verb' && only?.rule.kind === 'granted';
      const node = isPlain ? { ...found, rule: { ...only.rule, text: found.rule.text } } : found;
      const children = isPlain ? [...only.children, ...others] : (source?.children ?? []);
      const isRepeated = children.length > 0 && told.has(name);
      yield {
        node,
        parent,
        depth,
        isCycle: isRepeated && found.truth === UNKNOWN && found.children.length === 0,
      };
      if (!isRepeated) yield* this.visits(children, node, depth + 1, told.add(name));
    }
  }

  protected override truthOf(rule: Rule, place: Place): Truth {
    const [siblings, node]: [Node[], Node] = [
      this.top,
      { rule, key: place.key, truth: UNKNOWN, children: [] },
    ];
    siblings.push(node);
    this.top = node.children;
    node.truth = super.truthOf(rule, place);
    this.top = siblings;
    if (node.children.length > 0 && (rule.kind === 'verb' || rule.kind === 'role'))
      this.workedOut.set(nameOf(node), node);
    return node.truth;
  }

  protected override truthElsewhere(rule: Rule, key: ResourceKey): Truth {
    const start = this.top.length;
    const truth = super.truthElsewhere(rule, key);
    const [node, ...requirements] = this.top.splice(start) as [Node, ...Node[]];
    const { children } = node.children.length > 0 ? node : (this.workedOut.get(nameOf(node)) ?? node);
    const unmet = requirements.filter((each) => each.truth !== YES);
    this.top.push(
      truth === node.truth ? node : { ...node, truth, isObstructed: true, children: [...children, ...unmet] },
    );
    return truth;
  }

  protected override requirementOf(tenant: ResourceKey, rule: Rule): Truth {
    const start = this.top.length;
    const truth = super.requirementOf(tenant, rule);
    this.top.push({
      ...(this.top.splice(start).at(-1) ?? { rule, key: tenant, truth, children: [] }),
      isRequirement: true,
    });
    return truth;
  }
}
