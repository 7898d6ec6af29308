import { holdsMoreValuesThan, LIMITS, type PolicyDocument, SaysoError } from '#api';
import { compiling, parsePolicy, type Policy, policyAsYaml, readPolicy } from '#core';
import { FairQueue } from './runtime/fair-queue.js';
import { giveWay } from './runtime/give-way.js';

/** What takes seconds on a large policy, and cannot be done in steps. Each takes text and gives text. */
export const POLICY_JOBS = {
  fromText: (text: string): string => JSON.stringify(parsePolicy(text).document),
  fromJson: (json: string): string => JSON.stringify(readPolicy(JSON.parse(json)).document),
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
    const json = await this.run(party, typeof input === 'string' ? 'fromText' : 'fromJson', textOf(input));
    const steps = compiling(JSON.parse(json) as PolicyDocument);
    for (;;) {
      const { done, value } = steps.next();
      if (done) return value;
      await giveWay(party);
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
