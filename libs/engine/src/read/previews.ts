import { LIMITS, type PreviewAnswer, proposalSchema, SaysoError, stampOf, validate } from '#api';
import { type ApiKey, preview } from '#core';
import { PolicyTexts } from '../policy-texts.js';
import type { Clock } from '../ports/clock.js';
import { LoadShedder } from '../runtime/load-shedder.js';
import { parseInSteps } from '../write/parsing.js';
import { receiptOf } from '../write/receipt.js';
import { Write } from '../write/write.js';
import { Reads } from './reads.js';

/** Each may hold a connection for seconds, and lists need the others. */
const MAX_IN_PROGRESS = 2;

export class Previews {
  private readonly shedder = new LoadShedder(
    MAX_IN_PROGRESS,
    `${MAX_IN_PROGRESS} previews are in progress on this node`,
  );

  constructor(
    private readonly reads: Reads,
    private readonly texts: PolicyTexts,
    private readonly clock: Clock,
  ) {}

  /** The events take the path that real ones do, in a transaction that is read-only. */
  async preview(caller: ApiKey, input: unknown): Promise<PreviewAnswer> {
    const request = validate(proposalSchema, input, 'invalid_request');
    if (request.events == null && request.policy == null) {
      throw new SaysoError('invalid_request', 'needs "events", "policy" or both');
    }
    return this.shedder.run(
      async () => {
        const policy = request.policy == null ? undefined : await this.texts.read(caller.id, request.policy);
        const events = await parseInSteps(
          [request.events ?? []].flat(),
          stampOf(this.clock.now()),
          caller.id,
        );
        const sampleSize = request.limit ?? LIMITS.defaultPreviewSample;
        const { value, ...provenance } = await this.reads.scan(
          caller,
          this.reads.consistencyOf(request),
          async ({ view, rehearsal }) => {
            const current = await view.read((world) => world('policy'));
            const write = new Write(rehearsal, policy ?? current);
            await write.applyHandovers(current.document);
            await view.pause();
            const { results } = receiptOf(
              0,
              await write.applyRequest(events, { isArray: true, isPreview: true }),
            );
            const { changed } = rehearsal.draft;
            return { results, ...(await preview(view, { changed, policy, sampleSize }, this.clock.now())) };
          },
        );
        return { ...provenance, ...value };
      },
      1,
      caller.id,
    );
  }
}
