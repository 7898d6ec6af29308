/**
 * Asks the person about a call that needs their approval.
 *
 * Invariant: nothing that the client answers approves anything, since the client is the agent. It is only asked to
 * open a page, on which the person decides in their own session.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CLIENT_CAPABILITIES_META_KEY,
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { SaysoError } from '#api';
import { NotEntitledError } from '#client';
import { asDenied } from '#client/enforcement';

const KEY = 'approval';
/** Within the minute after which clients commonly give a request up. */
const LONGEST_WAIT_MS = 50_000;
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [250, 3000];

const opensUrlsSchema = z.object({
  [CLIENT_CAPABILITIES_META_KEY]: z.object({ elicitation: z.object({ url: z.object({}) }) }),
});

/** Makes the call, or gives the question that the client is to put before it sends the call again. */
export async function withApproval<Result>(
  { mcpReq }: ServerContext,
  approvalUrl: string | undefined,
  call: () => Promise<Result>,
): Promise<Result | InputRequiredResult> {
  const reply = inputResponse(mcpReq.inputResponses, KEY);
  // To accept is only to open the page, so the decision may be yet to come.
  const waitUntil =
    performance.now() + (reply.kind === 'elicit' && reply.action === 'accept' ? LONGEST_WAIT_MS : 0);
  for (let pause = SHORTEST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof NotEntitledError) || error.interrupted) throw error;
      if (!approvalUrl || !error.approval || error.approval.denied) throw error;
      const url = approvalUrl.replaceAll('{id}', encodeURIComponent(error.approval.id));
      const isNewQuestion = mcpReq.requestState() !== error.approval.id;
      if (isNewQuestion && opensUrlsSchema.safeParse(mcpReq.envelope).success) {
        const message = `The assistant needs your approval for ${error.verb}.`;
        const inputRequests = { [KEY]: inputRequired.elicitUrl({ url, message }) };
        return inputRequired({ inputRequests, requestState: error.approval.id });
      }
      if (isNewQuestion || performance.now() + pause > waitUntil)
        throw new SaysoError(
          'forbidden',
          `${asDenied(error).message} They can at ${url}; then make the same call again.`,
        );
    }
    await sleep(pause, undefined, { signal: mcpReq.signal });
  }
}
