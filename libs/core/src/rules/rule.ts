/** The policy's language for verbs that take more than a role. */

interface Written {
  readonly text: string;
}

/** True if the principal has such a grant on the resource, or on one that it inherits from. */
export interface Holding extends Written {
  /** `granted` asks for any role that lists the verb `name`. `role` asks for that role, or one that includes it. */
  readonly kind: 'granted' | 'role';
  readonly name: string;
}

export interface Verb extends Written {
  readonly kind: 'verb';
  readonly name: string;
}

export type Rule =
  | Holding
  | Verb
  /** True if the link points to the principal's id. */
  | (Written & { readonly kind: 'link'; readonly name: string })
  /** True if the operand is true on any resource that the link points to. */
  | (Written & { readonly kind: 'of'; readonly name: string; readonly operands: readonly [Rule] })
  | (Written & { readonly kind: 'or' | 'and' | 'but not'; readonly operands: readonly [Rule, ...Rule[]] });

/** The rule and all within it. */
export function partsOf(rule: Rule): Rule[] {
  return 'operands' in rule ? [rule, ...rule.operands.flatMap(partsOf)] : [rule];
}
