import type { ServerDuplexStream } from '@grpc/grpc-js';
import { Controller, Inject } from '@nestjs/common';
import { type BatchAnswer, type CheckAnswer, LIMITS, SaysoError } from '#api';
import type { ApiKey } from '#core';
import { CHECK_OR_AUDIT, Checks, Explanations, Lifetime, type Log, RateLimits } from '#engine';
import { callerOf, ForTenants } from '../../transport/common/access.guard.js';
import { problemOf } from '../../transport/common/problems.js';
import { LOG } from '../../transport/common/tokens.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import {
  explanationAsMessage,
  questionAsJson,
  type QuestionMessage,
  snapshotAsMessage,
} from '../../transport/grpc/messages.js';
import { Rpc, StreamRpc } from '../../transport/grpc/rpc.js';

interface StreamRequest {
  id?: string;
  check?: QuestionMessage;
}

type StreamResponse = { id?: string } & (
  { answer: CheckAnswer } | { problem: { code: string; detail: string } }
);

/** Beyond this many unanswered or unread checks, the stream is not read, and HTTP/2 slows the sender. */
const MAX_OPEN_PER_STREAM = 1000;

@Controller()
export class ChecksGrpcController {
  constructor(
    private readonly checks: Checks,
    private readonly explanations: Explanations,
    private readonly lifetime: Lifetime,
    private readonly rateLimits: RateLimits,
    @Inject(LOG) private readonly log: Log,
  ) {}

  @ForTenants()
  @Rpc('Check', CHECK_OR_AUDIT)
  check(request: Incoming<QuestionMessage>): Promise<CheckAnswer> {
    return this.checks.one(callerOf(request), questionAsJson(request.decode()));
  }

  @ForTenants()
  @Rpc('CheckDelegation', CHECK_OR_AUDIT)
  checkDelegation(request: Incoming<QuestionMessage>): Promise<CheckAnswer> {
    return this.checks.delegation(callerOf(request), questionAsJson(request.decode()));
  }

  @ForTenants()
  @Rpc('CheckBatch', CHECK_OR_AUDIT)
  checkBatch(request: Incoming<{ checks?: QuestionMessage[] }>): Promise<BatchAnswer> {
    const { checks = [], ...options } = request.decode(LIMITS.batchBodyBytes);
    return this.checks.batch(callerOf(request), { checks: checks.map(questionAsJson), ...options });
  }

  @ForTenants()
  @Rpc('Explain', CHECK_OR_AUDIT)
  explain(request: Incoming<QuestionMessage>): Promise<object> {
    return this.explanations
      .explain(callerOf(request), questionAsJson(request.decode()))
      .then(explanationAsMessage);
  }

  @Rpc('Snapshot', CHECK_OR_AUDIT)
  snapshot(request: Incoming): Promise<object> {
    return this.explanations.snapshot(callerOf(request), request.decode()).then(snapshotAsMessage);
  }

  /**
   * Ends with an error, once the checks in progress are answered, if the key is revoked, the node stops,
   * or a message cannot be decoded and so has no id to be answered under.
   */
  @ForTenants()
  @StreamRpc('CheckStream', 'check')
  async checkStream(stream: ServerDuplexStream<Incoming<StreamRequest>, StreamResponse>): Promise<void> {
    const caller = callerOf(stream);
    const { signal } = this.lifetime;
    const open = new Set<Promise<void>>();
    let stopReading: (error?: SaysoError) => void = () => undefined;
    const ending = new Promise<SaysoError | undefined>((resolve) => (stopReading = resolve));
    const onStop = (): void => stopReading(new SaysoError('unavailable', 'this node is stopping'));

    const pace = (): void => {
      if (open.size >= MAX_OPEN_PER_STREAM || stream.writableLength >= MAX_OPEN_PER_STREAM) stream.pause();
      else stream.resume();
    };
    const onRequest = (request: Incoming<StreamRequest>): void => {
      const answering = this.respond(caller, request)
        .then((response) => {
          if (!stream.cancelled) stream.write(response);
        })
        .catch((error: unknown) => stopReading(problemOf(error, this.log)))
        .finally(() => {
          open.delete(answering);
          pace();
        });
      open.add(answering);
      pace();
    };

    signal.addEventListener('abort', onStop);
    if (signal.aborted) onStop();
    if (stream.cancelled) stopReading();
    stream.on('data', onRequest).on('drain', pace);
    for (const event of ['end', 'cancelled']) stream.on(event, () => stopReading());
    const error = await ending;
    signal.removeEventListener('abort', onStop);
    stream.off('data', onRequest);
    await Promise.all(open);
    if (error) throw error;
    stream.end();
  }

  private async respond(caller: ApiKey, request: Incoming<StreamRequest>): Promise<StreamResponse> {
    const { id, check } = request.decode();
    try {
      this.rateLimits.admit(caller);
      return { id, answer: await this.checks.one(caller, questionAsJson(check)) };
    } catch (error) {
      const { code, message: detail } = problemOf(error, this.log);
      if (code === 'unauthenticated') throw error;
      return { id, problem: { code, detail } };
    }
  }
}
