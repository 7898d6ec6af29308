import {
  chunksOf,
  holdsMoreValuesThan,
  LIMITS,
  type PolicyDocument,
  type RoleDefinition,
  SaysoError,
} from '#api';
import { compiling, parsePolicy, type Policy, policyAsYaml, readPolicy } from '#core';
import { FairQueue } from './runtime/fair-queue.js';
import { giveWay } from './runtime/give-way.js';

const ROLES_PER_LINE = 250;

/** As lines of JSON, each of which is quick to parse: the document without its roles, and then their entries. */
function inLines({ document }: Policy): string {
  const lines = [{ ...document, roles: {} }, ...chunksOf(Object.entries(document.roles), ROLES_PER_LINE)];
  return lines.map((line) => JSON.stringify(line)).join('\n');
}

async function fromLines(party: string, text: string): Promise<PolicyDocument> {
  const [first = '', ...rest] = text.split('\n');
  const roles: [string, RoleDefinition][] = [];
  for (const line of rest) {
    roles.push(...(JSON.parse(line) as typeof roles));
    await giveWay(party);
  }
  return { ...(JSON.parse(first) as PolicyDocument), roles: Object.fromEntries(roles) };
}

/** What takes seconds on a large policy, and cannot be done in steps. Each takes text and gives text. */
export const POLICY_JOBS = {
  fromText: (text: string): string => inLines(parsePolicy(text)),
  fromJson: (json: string): string => inLines(readPolicy(JSON.parse(json))),
  toYaml: (json: string): string => policyAsYaml(JSON.parse(json) as PolicyDocument),
};

export type PolicyJob = keyof typeof POLICY_JOBS;

/** Runs one of those off the event loop. */
export type InThread = (job: PolicyJob, text: string) => Promise<string>;

/** Up to this length, a job is quicker than the start of a thread, and too short to be felt. */
const SHORT = 8192;

/** Reads and writes policies while checks go on. */
export class PolicyTexts {
  private readonly threads = new FairQueue(2, 'too many large policies are being read');

  constructor(private readonly inThread: InThread | undefined) {}

  /** `input` is a document, or its text in YAML or JSON. */
  async read(party: string, input: unknown): Promise<Policy> {
    const lines = await this.run(party, typeof input === 'string' ? 'fromText' : 'fromJson', textOf(input));
    const steps = compiling(await fromLines(party, lines));
    for (;;) {
      const { done, value } = steps.next();
      await giveWay(party);
      if (done) return value;
    }
  }

  asYaml(party: string, json: string): Promise<string> {
    return this.run(party, 'toYaml', json);
  }

  private async run(party: string, job: PolicyJob, text: string): Promise<string> {
    const { inThread } = this;
    // An alias of YAML can stand for any length.
    const isShort = text.length <= SHORT && !/(?:^|[\s,:[{])\*\S/.test(text);
    if (inThread && !isShort) return this.threads.run(party, () => inThread(job, text));
    await giveWay(party);
    return POLICY_JOBS[job](text);
  }
}

function textOf(input: unknown): string {
  const limit = LIMITS.policyBodyBytes;
  // A value takes two bytes at least.
  if (!holdsMoreValuesThan(input, limit / 2)) {
    const text = typeof input === 'string' ? input : JSON.stringify(input);
    if (text.length <= limit && Buffer.byteLength(text) <= limit) return text;
  }
  throw new SaysoError('too_large', `policy: is over the limit of ${limit} bytes`);
}
