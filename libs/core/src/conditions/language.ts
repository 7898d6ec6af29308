/** CEL as a policy may use it. */
import { type ASTNode, Environment, type ParseResult } from '@marcbachmann/cel-js';
import type { UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { RE2JS } from 're2js';
import { LIMITS, parseInstant } from '#api';
import { IpAddress } from './ip-address.js';
import { StepLimiter } from './step-limiter.js';
import { nodesOf, partsOf } from './syntax.js';
import {
  DURATION,
  LONGEST_DURATION,
  readTyped,
  registerTyped,
  swapTyped,
  TIMESTAMP,
  TYPED_FUNCTIONS,
} from './typed.js';
import type { Variables } from './variables.js';

/** `join` can make a text far larger than its operands, and the others are Sayso's own. */
const WITHHELD = new Set(['join', 'meter', 'matchesLinearly', 'strictTimestamp', ...TYPED_FUNCTIONS]);
/** CEL's timestamps run from the year 1 to 9999. */
const [FIRST_SECOND, LAST_SECOND] = [-62_135_596_800n, 253_402_300_799n];
/** Looking up a time zone takes as long as this many steps. */
const STEPS_PER_ZONE = 1000;
/** Reading a duration, an address or the like from its text. */
const STEPS_PER_PARSE = 100;

export interface Program {
  /** Throws if the evaluation fails or takes too many steps. */
  readonly run: (variables: Variables) => unknown;
  readonly ast: ASTNode;
  /** The instructions that its regular expressions compile to. */
  readonly patternSize: number;
}

/** Compiles the conditions of one policy, and counts the steps that they take. */
export class Compiler {
  private readonly limiter = new StepLimiter();
  private readonly patterns = new Map<string, RE2JS>();
  private environment: Environment | undefined;

  /** By all evaluations so far. */
  get stepsTaken(): number {
    return this.limiter.stepsTaken;
  }

  /** Counts other work of a check in with those. */
  charge(steps: number): void {
    this.limiter.stepsTaken += steps;
  }

  /** Throws if the source is not CEL, names what a check does not have, or cannot give true or false. */
  compile(source: string): Program {
    const program = this.parse(source);
    const { ast } = program;
    const nodes = nodesOf(ast);
    for (const node of nodes) bound(node, this.limiter);
    nodes.forEach(swapTimestamp);
    nodes.forEach(swapTyped);
    const patternSize = nodes
      .flatMap(swapMatches)
      .reduce((sum, text) => sum + this.patternOf(text).programSize(), 0);
    const { error, type } = program.check();
    if (error) throw new Error(error.message.replaceAll('strictTimestamp', 'timestamp'));
    if (type !== 'bool' && type !== 'dyn') throw new Error(`it gives a ${String(type)}, not true or false`);
    return { run: (variables) => this.limiter.measure(() => program(variables)), ast, patternSize };
  }

  /** As it was written: `compile` swaps some functions for others. */
  parse(source: string): ParseResult {
    return (this.environment ??= this.createEnvironment()).parse(source);
  }

  private createEnvironment(): Environment {
    const environment = new Environment({
      enableOptionalTypes: true,
      homogeneousAggregateLiterals: false,
      limits: { maxAstNodes: LIMITS.conditionNodes, maxDepth: 64 },
    })
      .registerVariable({ name: 'principal', schema: { id: 'string', properties: 'map' } })
      .registerVariable({ name: 'resource', schema: { id: 'string', type: 'string', properties: 'map' } })
      .registerVariable({ name: 'action', schema: { properties: 'map' } })
      .registerVariable('context', 'map')
      .registerVariable('params', 'map')
      .registerVariable('now', 'google.protobuf.Timestamp')
      .registerFunction('string.matchesLinearly(string): bool', (text: string, source: string) => {
        const pattern = this.patternOf(source);
        this.limiter.spend((text.length * pattern.programSize()) / 4);
        return pattern.matcher(text).find();
      })
      .registerFunction('strictTimestamp(string): google.protobuf.Timestamp', timeOfText)
      .registerFunction('strictTimestamp(int): google.protobuf.Timestamp', timeOfSeconds);
    addAddresses(environment);
    addOmissions(environment);
    registerTyped(environment, (values) => this.limiter.spend(values * STEPS_PER_PARSE));
    this.limiter.watch(environment);
    return environment;
  }

  private patternOf(source: string): RE2JS {
    const pattern = this.patterns.get(source) ?? RE2JS.compile(source);
    this.patterns.set(source, pattern);
    return pattern;
  }
}

function addAddresses(environment: Environment): void {
  environment
    .registerType('ipaddress', { ctor: IpAddress, fields: {} })
    .registerFunction('ipaddress(string): ipaddress', (text: string) => new IpAddress(text))
    .registerFunction('string(ipaddress): string', String)
    .registerFunction('ipaddress.in_cidr(string): bool', (ip: IpAddress, range: string) => ip.isIn(range))
    .registerOperator('ipaddress == ipaddress', (left: IpAddress, right: IpAddress) => left.equals(right));
}

/** What CEL defines and the library leaves out. */
function addOmissions(environment: Environment): void {
  for (const type of [TIMESTAMP, DURATION, 'ipaddress'])
    environment.registerOperator(`${type} == null`, () => false);
  environment
    .registerFunction(`strictTimestamp(${TIMESTAMP}): ${TIMESTAMP}`, (time: Date) => time)
    .registerFunction(`duration(${DURATION}): ${DURATION}`, (duration: unknown) => duration)
    .registerFunction(`int(${TIMESTAMP}): int`, (time: Date) => BigInt(Math.floor(time.getTime() / 1000)))
    .registerFunction(`string(${TIMESTAMP}): string`, (time: Date) =>
      time.toISOString().replace(/\.?0*Z$/, 'Z'),
    )
    .registerFunction(`string(${DURATION}): string`, (duration: unknown) => `${Number(duration) / 1000}s`)
    .registerFunction('int(uint): int', ({ value }: UnsignedInt) => readTyped(String(value), 'int'));
}

function timeOfText(text: string): Date {
  const instant = parseInstant(text);
  if (instant) return new Date(instant.milliseconds);
  throw new Error('timestamp() takes an RFC 3339 time, with its zone, such as 2027-01-31T09:00:00Z');
}

function timeOfSeconds(seconds: bigint): Date {
  if (seconds >= FIRST_SECOND && seconds <= LAST_SECOND) return new Date(Number(seconds) * 1000);
  throw new Error('timestamp() takes seconds since 1970, up to the year 9999');
}

function bound(node: ASTNode, limiter: StepLimiter): void {
  const isAccess = ['.', '.?', '[]', '[?]'].includes(node.op);
  limiter.chargeFor(partsOf(node).slice(isAccess ? 1 : 0));
  if (node.op !== 'call' && node.op !== 'rcall') return;
  const [name] = node.args;
  if (WITHHELD.has(name)) throw new Error(`${name}() is not available`);
  const [argument] = node.op === 'call' ? node.args[1] : node.args[2];
  if (!argument) return;
  if (name.startsWith('get')) limiter.surcharge(node, STEPS_PER_ZONE);
  if (['duration', 'ipaddress', 'in_cidr'].includes(name)) limiter.surcharge(node, STEPS_PER_PARSE);
  if (name === 'duration') limiter.limitLength(argument, LONGEST_DURATION);
}

/** The library's own function refuses microseconds with an offset, and reads a time without a zone in the machine's. */
function swapTimestamp(node: ASTNode): void {
  if (node.op === 'call' && node.args[0] === 'timestamp') node.args[0] = 'strictTimestamp';
}

/** CEL prescribes RE2. The library's own function backtracks, for hours if the text is chosen well. Gives the pattern. */
function swapMatches(node: ASTNode): string[] {
  if (node.op !== 'rcall' || node.args[0] !== 'matches') return [];
  const [argument] = node.args[2];
  if (argument?.op !== 'value' || typeof argument.args !== 'string') {
    throw new Error('matches() takes a pattern that is written out');
  }
  node.args[0] = 'matchesLinearly';
  return [argument.args];
}
