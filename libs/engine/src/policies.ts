import { hash } from 'node:crypto';
import { type ConsistencyRequest, type PolicyDocument, SaysoError } from '#api';
import { type ApiKey, authorOf, keepCompiled, NO_POLICY, ownUpdate, type Sender } from '#core';
import { PolicyTexts } from './policy-texts.js';
import type { Log } from './ports/telemetry.js';
import { Reads } from './read/reads.js';
import { giveWay } from './runtime/give-way.js';
import { Changes } from './store/changes.js';
import { Write } from './write/write.js';

export interface PolicyVersion {
  readonly revision: string;
  readonly etag: string;
}

const etagOf = (json: string): string => `"${hash('sha256', json, 'base64url')}"`;

/** The quotes are optional, since a shell tends to eat them. */
function matches(ifMatch: string, etag: string): boolean {
  return ifMatch.split(',').some((tag) => ['*', etag, etag.slice(1, -1)].includes(tag.trim()));
}

export class Policies {
  constructor(
    private readonly changes: Changes,
    private readonly reads: Reads,
    private readonly texts: PolicyTexts,
    private readonly log: Log,
  ) {}

  async get(
    caller: ApiKey,
    request: ConsistencyRequest,
    format: 'json' | 'yaml' = 'json',
  ): Promise<PolicyVersion & { document: string; feedBypassed?: true }> {
    const { value, ...provenance } = await this.reads.answer(
      caller,
      this.reads.consistencyOf(request),
      (world) => world('policy').document,
    );
    await giveWay(caller.id);
    const json = JSON.stringify(value);
    const document = format === 'json' ? json : await this.texts.asYaml(caller.id, json);
    return { document, etag: etagOf(json), ...provenance };
  }

  /** `text` is YAML or JSON. */
  async replace(caller: Sender, text: string, ifMatch: string | undefined): Promise<PolicyVersion> {
    const policy = await this.texts.read(caller.id, text);
    const { document } = policy;
    const json = JSON.stringify(document);
    keepCompiled(json, policy);
    await giveWay(caller.id);
    const update = ownUpdate('policy', 'document', json);
    const { revision } = await this.changes.commit(
      async (transaction) => {
        await transaction.draft.loadSlots([update]);
        const current = transaction.draft.get(update)?.value ?? JSON.stringify(NO_POLICY);
        if (ifMatch !== undefined && !matches(ifMatch, etagOf(current))) {
          throw new SaysoError(
            'precondition_failed',
            `If-Match: the policy has changed; its ETag is ${etagOf(current)}`,
          );
        }
        if (current === json) return;
        transaction.overwrite(update);
        transaction.announce(
          { specversion: '1.0', type: 'policy.applied', data: document },
          authorOf(caller),
        );
        await giveWay(caller.id);
        const former = JSON.parse(current) as PolicyDocument;
        await giveWay(caller.id);
        await new Write(transaction, policy, authorOf(caller)).applyHandovers(former);
      },
      [],
      { party: caller.id, isRepeatable: true },
    );
    this.log.info({ revision, by: caller.id }, 'applied a policy');
    return { revision: String(revision), etag: etagOf(json) };
  }
}
