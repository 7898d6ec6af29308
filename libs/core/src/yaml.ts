import {
  Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Pair,
  parseAllDocuments,
  visit,
} from 'yaml';
import { type ErrorCode, LIMITS, messageOf, type Place, quote, SaysoError } from '#api';

/** What YAML would read as something else than was meant, by the token that gives it away. */
const PITFALLS: readonly (readonly [token: RegExp, advice: string])[] = [
  [
    /^!(?!!(?:str|map|seq|int|float|bool|null|merge)$)/,
    'YAML takes a leading "!" for a tag; put the value in quotes',
  ],
  [/^(?:\w+\s+)?(?:\/\/|\/\*[\s*])/, 'JSON has no comments, and those of YAML start with "#"'],
  [
    /^(?!["'# ]).*[\u00a0\u2007\u202f\u200b]/s,
    'there is a no-break or zero-width space; use a plain one, or quotes',
  ],
];

/** In a list of names, this is several that were meant as items of their own. */
const RUN_TOGETHER = /[,;\s]/;

/** The lexer's own marks, which take up no text. */
const MARKS = ['\x02', '\x18', '\x1f'];

const isMergeKey = (key: unknown): boolean => isScalar(key) && key.type === 'PLAIN' && key.source === '<<';

/** Text that `YamlFile` reads as this value. */
export function asYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      const text = typeof node.value === 'string' ? node.value : '';
      const isDoubtful =
        text === '<<' || RUN_TOGETHER.test(text) || PITFALLS.some(([token]) => token.test(text));
      if (isDoubtful) node.type = /^\S.*\n[^]*\S$/.test(text) ? 'BLOCK_LITERAL' : 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** A document in YAML or JSON that knows the line of each of its parts. */
export class YamlFile {
  readonly value: unknown;
  private readonly text: string;
  private readonly lines = new LineCounter();
  private readonly anchors = new Map<string, { node: unknown; size: number }>();
  private readonly root: unknown;

  /** `nameLists` are the keys whose values are names, or lists of them. */
  constructor(
    text: string,
    code: ErrorCode,
    private readonly nameLists: readonly string[] = [],
  ) {
    // YAML counts a bare CR as a line end, and the parser does not.
    this.text = text.replace(/\r(?!\n)/g, '\n');
    // The parser's own test for repeated keys compares every pair, which takes minutes on a large policy.
    const options = { stringKeys: true, uniqueKeys: false, lineCounter: this.lines };
    const documents = parseAllDocuments(this.text, options);
    try {
      this.refusePitfalls();
      const [problem] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
      if (problem) throw problem;
      // A marker before the start or after the end makes an empty document.
      const [document, second] = documents.filter(
        ({ contents }) => !isScalar(contents) || contents.source !== '',
      );
      if (second) throw new Error(`there is a second document, at line ${this.lineAt(second.contents)}`);
      this.root = document?.contents;
      this.expand(this.root);
      this.value = document?.toJS() ?? null;
    } catch (error) {
      const [summary = ''] = messageOf(error).split(':\n');
      throw new SaysoError(code, `not valid YAML or JSON: ${summary}`);
    }
  }

  /** Runs `work` on the part at `base`. An error of its that knows its place is given that place's line. */
  naming<Result>(base: Place, work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof SaysoError) || !error.place) throw error;
      throw new SaysoError(error.code, `line ${this.lineOf([...base, ...error.place])}: ${error.message}`);
    }
  }

  /** For what is missing, the line of the nearest thing around it. */
  lineOf(place: Place): number {
    let node = this.root;
    let start = node;
    for (const step of place) {
      const pair = isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      start = pair?.key ?? node ?? start;
    }
    return this.lineAt(start);
  }

  private lineAt(node: unknown): number {
    return this.lines.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0).line;
  }

  private refusePitfalls(): void {
    let offset = 0;
    for (const token of new Lexer().lex(this.text)) {
      const [, advice] = PITFALLS.find(([pattern]) => pattern.test(token)) ?? [];
      if (advice) throw new Error(`at line ${this.lines.linePos(offset).line}, ${advice}`);
      if (!MARKS.includes(token)) offset += token.length;
    }
  }

  /**
   * Checks the node, and puts in the place of each alias what it stands for. The parser would search the whole
   * document for each, and allows only a hundred.
   */
  private expand(node: unknown): { node: unknown; size: number } {
    if (isAlias(node)) {
      const anchored = this.anchors.get(node.source);
      if (anchored) return anchored;
      throw new Error(
        `the alias ${quote(node.source)} has no anchor before it, at line ${this.lineAt(node)}`,
      );
    }
    const expanded = { node, size: isScalar(node) ? 1 + String(node.value).length : 1 };
    const take = (part: unknown): unknown => {
      const inner = this.expand(part);
      expanded.size += inner.size;
      return inner.node;
    };
    if (isMap(node)) this.refuseRepeated(node.items.map(({ key }) => key));
    if (isCollection(node)) node.items = node.items.map(take);
    if (isMap(node)) node.items = this.merged(node.items);
    if (isPair(node)) [node.key, node.value] = [take(node.key), take(node.value)];
    if (isPair(node) && this.nameLists.includes(String(node.key)))
      this.refuseRunTogether(isSeq(node.value) ? node.value.items : [node.value]);
    if (expanded.size > Math.max(this.text.length * 2, LIMITS.yamlExpansion))
      throw new Error(`its aliases make it over ${LIMITS.yamlExpansion} characters long`);
    if (isNode(node) && node.anchor) this.anchors.set(node.anchor, expanded);
    return expanded;
  }

  /** The parser's own merging takes a quoted "<<" for the merge key too, and so would misread JSON. */
  private merged(pairs: readonly Pair[]): Pair[] {
    const inherited = pairs
      .filter(({ key }) => isMergeKey(key))
      .flatMap(({ value }) => (isSeq(value) ? value.items : [value]))
      .flatMap((map) => {
        if (isMap(map)) return map.items;
        throw new Error(`"<<" takes mappings, at line ${this.lineAt(map)}`);
      });
    const byKey = new Map<string, Pair>();
    for (const pair of [...pairs.filter(({ key }) => !isMergeKey(key)), ...inherited])
      if (!byKey.has(String(pair.key))) byKey.set(String(pair.key), pair);
    return [...byKey.values()];
  }

  private refuseRepeated(keys: readonly unknown[]): void {
    const seen = new Set<string>();
    for (const key of keys) {
      const name = String(key);
      if (seen.has(name) && !isMergeKey(key))
        throw new Error(`the key ${quote(name)} is not unique, at line ${this.lineAt(key)}`);
      seen.add(name);
    }
  }

  private refuseRunTogether(names: readonly unknown[]): void {
    for (const name of names) {
      if (
        !isScalar(name) ||
        name.type !== 'PLAIN' ||
        !RUN_TOGETHER.test(this.text.slice(name.range?.[0], name.range?.[1]))
      )
        continue;
      const advice = 'give each an item of its own, or put the one in quotes';
      throw new Error(`${quote(String(name))} would be one name, at line ${this.lineAt(name)}; ${advice}`);
    }
  }
}
