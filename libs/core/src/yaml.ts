import { type Document, isAlias, isMap, isNode, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { type ErrorCode, messageOf, type Place, quote, SaysoError } from './errors.js';

/** A document in YAML or JSON that knows the line of each of its parts. */
export class YamlFile {
  readonly value: unknown;
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(text: string, code: ErrorCode) {
    // The parser's own test for repeated keys compares every pair, which takes minutes on a large policy.
    this.document = parseDocument(text, { stringKeys: true, uniqueKeys: false, lineCounter: this.lines });
    try {
      const [problem] = [...this.document.errors, ...this.document.warnings];
      if (problem) throw problem;
      visit(this.document, { Map: (_, { items }) => this.refuseRepeated(items.map(({ key }) => key)) });
      this.value = this.document.toJS();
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
    let node: unknown = this.document.contents;
    let start = node;
    for (const step of place) {
      if (isAlias(node)) node = node.resolve(this.document);
      const pair = isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      start = pair?.key ?? node ?? start;
    }
    return this.lineAt(start);
  }

  private lineAt(node: unknown): number {
    return this.lines.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0).line;
  }

  private refuseRepeated(keys: readonly unknown[]): void {
    const seen = new Set<string>();
    for (const key of keys) {
      const name = String(key);
      if (seen.has(name))
        throw new Error(`the key ${quote(name)} is not unique, at line ${this.lineAt(key)}`);
      seen.add(name);
    }
  }
}
