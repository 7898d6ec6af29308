/** Reading a condition's syntax tree. */
import type { ASTNode } from '@marcbachmann/cel-js';

export function partsOf({ op, args }: ASTNode): ASTNode[] {
  if (op === 'value' || op === 'id') return [];
  return [args].flat(3).filter((part) => typeof part !== 'string');
}

/** The node and all within it. */
export function nodesOf(root: ASTNode): ASTNode[] {
  const nodes = [root];
  for (const node of nodes) nodes.push(...partsOf(node));
  return nodes;
}

/** For `from.field`, and for `from["field"]` with the name written out. */
function selectionBy(node: ASTNode): { from: ASTNode; field: string } | undefined {
  if (node.op === '.' || node.op === '.?') return { from: node.args[0], field: node.args[1] };
  if (node.op !== '[]' && node.op !== '[?]') return undefined;
  const [from, { op, args }] = node.args;
  return op === 'value' && typeof args === 'string' ? { from, field: args } : undefined;
}

/** A variable and the fields that the node selects from it, or nothing if it is no such thing. */
export function pathOf(node: ASTNode): string[] {
  const selection = selectionBy(node);
  if (!selection) return node.op === 'id' ? [node.args] : [];
  const path = pathOf(selection.from);
  return path.length > 0 ? [...path, selection.field] : path;
}

/** Each as far as it is selected from. */
export function pathsIn(root: ASTNode): string[][] {
  const nodes = nodesOf(root);
  const selectedFrom = new Set(nodes.map((node) => selectionBy(node)?.from));
  return nodes.filter((node) => !selectedFrom.has(node)).map(pathOf);
}

/** Operators that bind equally, and from the left. */
const CHAINS: readonly (readonly string[])[] = [['||'], ['&&'], ['+', '-'], ['*', '/', '%']];

/** The library's `serialize` rounds numbers and drops parentheses that matter, and a node's range may end inside a pair. */
export function sourceOf(node: ASTNode): string {
  const all = (nodes: readonly ASTNode[]): string => nodes.map(sourceOf).join(', ');
  switch (node.op) {
    case 'value':
    case 'id':
      return node.input.slice(node.start, node.end);
    case '.':
    case '.?':
      return `${sourceOf(node.args[0])}${node.op}${node.args[1]}`;
    case '[]':
    case '[?]':
      return `${sourceOf(node.args[0])}${node.op.slice(0, -1)}${sourceOf(node.args[1])}]`;
    case 'call':
      return `${node.args[0]}(${all(node.args[1])})`;
    case 'rcall':
      return `${sourceOf(node.args[1])}.${node.args[0]}(${all(node.args[2])})`;
    case 'list':
      return `[${all(node.args)}]`;
    case 'map':
      return `{${node.args.map((entry) => entry.map(sourceOf).join(': ')).join(', ')}}`;
    case '?:':
      return `(${sourceOf(node.args[0])} ? ${sourceOf(node.args[1])} : ${sourceOf(node.args[2])})`;
    case '!_':
    case '-_':
      return `(${node.op.slice(0, 1)}${sourceOf(node.args)})`;
    default: {
      const [left, right] = [sourceOf(node.args[0]), sourceOf(node.args[1])];
      // Each pair of parentheses counts towards the limit of depth, which a long chain is not held to.
      const isChain = CHAINS.some((alike) => alike.includes(node.op) && alike.includes(node.args[0].op));
      return `(${isChain ? left.slice(1, -1) : left} ${node.op} ${right})`;
    }
  }
}
