import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { Publisher, type SaysoEvent } from '../src/publisher/index.js';

const suspension = (principal: string): SaysoEvent => ({ type: 'principal.suspended', data: { principal } });

/** A publisher over a stand-in for kafkajs, which records each producer's options and sends. */
function recording(onSend: () => Promise<unknown> = async () => undefined) {
  const producers: { options: unknown; sends: { acks: number; messages: Record<string, string>[] }[] }[] = [];
  const producer = (options) => {
    const sends = [];
    producers.push({ options, sends });
    const nothing = async () => undefined;
    return { connect: nothing, disconnect: nothing, send: (batch: never) => (sends.push(batch), onSend()) };
  };
  return {
    publisher: new Publisher({ source: 'urn:test', topic: 'events', kafka: { producer } as never }),
    producers,
    keys: () => producers.flatMap(({ sends }) => sends.flatMap(({ messages }) => messages.map((m) => m.key))),
  };
}

afterEach(() => void jest.restoreAllMocks());

describe('Publisher', () => {
  it('writes CloudEvents through an idempotent producer, to all replicas', async () => {
    const { publisher, producers } = recording();
    const [{ id, time }] = await publisher.publish(suspension('ann'));
    expect(producers).toMatchObject([{ options: { idempotent: true }, sends: [{ acks: -1 }] }]);
    expect(JSON.parse(producers[0].sends[0].messages[0].value)).toEqual({
      ...suspension('ann'),
      ...{ specversion: '1.0', source: 'urn:test', id, time },
    });
  });

  it('gives new ids and strictly increasing times, even when the clock stands still or steps back', async () => {
    const { publisher } = recording();
    const clock = jest.spyOn(Date, 'now').mockReturnValue(Date.now());
    const published = await publisher.publish(Array.from({ length: 1500 }, () => suspension('ann')));
    clock.mockReturnValue(Date.now() - 5000);
    published.push(...(await publisher.publish(suspension('ann'))));

    const times = published.map(({ time }) => time);
    expect(times).toEqual([...new Set(times)].sort());
    expect(new Set(published.map(({ id }) => id)).size).toBe(1501);
  });

  it("keeps an event's own id and time, so that an outbox can send it again", async () => {
    const own = { id: 'row-7', time: '2025-01-01T00:00:00Z' };
    expect(await recording().publisher.publish({ ...suspension('ann'), ...own })).toMatchObject([own]);
  });

  it('keys each event by what it is about', async () => {
    const { publisher, keys } = recording();
    await publisher.publish([
      { type: 'role.revoked', data: { principal: 'x', role: 'viewer', resource: 'ws' } },
      { type: 'member.added', data: { principal: 'x', group: 'staff' } },
      { type: 'member.added', data: { subgroup: 'x', group: 'staff' } },
      { type: 'group.deleted', data: { group: 'x' } },
      { type: 'workspace.migrated', data: { workspace: 'x', to: 'org' } },
    ]);
    expect(keys()).toEqual(['principal:x', 'principal:x', 'group:x', 'group:x', 'resource:x']);
  });

  it('keys all events of one run alike', async () => {
    const { publisher, keys } = recording();
    await publisher.publish([
      { type: 'run.started', data: { run: 'r', principal: 'x', actor: 'bot' } },
      { type: 'run.bound', data: { run: 'r', token: 'a'.repeat(43), expiresAt: '2099-01-01T00:00:00Z' } },
      { type: 'run.used', data: { run: 'r', verb: 'browse' } },
      { type: 'run.stopped', data: { run: 'r' } },
      { type: 'delegation.revoked', data: { principal: 'x', actor: 'bot' } },
    ]);
    expect(keys()).toEqual([...Array(4).fill('run:r'), 'principal:x']);
  });

  it('sends nothing of a call with an invalid event', async () => {
    const { publisher, keys } = recording();
    await expect(publisher.publish([suspension('ann'), suspension('')])).rejects.toMatchObject({
      code: 'invalid_event',
      index: 1,
      message: expect.stringMatching(/^events\[1\]: data.principal: must be/),
    });
    expect(keys()).toEqual([]);
  });

  it('never uses a producer again after a failed send', async () => {
    const onSend = jest.fn(async () => undefined).mockRejectedValueOnce(new Error('connection lost'));
    const { publisher, producers } = recording(onSend);
    await expect(publisher.publish(suspension('ann'))).rejects.toMatchObject({
      name: 'UnavailableError',
      code: 'publish_failed',
    });
    await publisher.publish(suspension('bob'));
    expect(producers.map(({ sends }) => sends.length)).toEqual([1, 1]);
  });

  it('has one send at a time, and drops what timed out while it waited its turn', async () => {
    let acknowledge;
    const acknowledged = new Promise((resolve) => (acknowledge = resolve));
    const { publisher, keys } = recording(() => acknowledged);
    const first = publisher.publish(suspension('first'));
    await new Promise(setImmediate);
    const late = publisher.publish(suspension('late'), { timeoutMs: 10 });
    const last = publisher.publish(suspension('last'));
    await expect(late).rejects.toMatchObject({ code: 'timeout' });
    expect(keys()).toEqual(['principal:first']);

    acknowledge();
    await Promise.all([first, last]);
    expect(keys()).toEqual(['principal:first', 'principal:last']);
  });
});
