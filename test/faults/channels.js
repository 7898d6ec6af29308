// The ways in which a write travels. Each makes a sender for one writer, which rejects unless acknowledged.
import { randomUUID } from 'node:crypto';
import { recordOf } from '../support/kafka.js';

/** A revocation without a resource, as both the built-in reader and the example mapper read one. It holds one bystander. */
const POISON = {
  type: 'access.revoked',
  data: { principal: 'bystander' },
  action: 'MEMBER_REMOVED',
  userId: 'bystander',
};

const FOREIGN = {
  'role.changed': ({ principal, resource, role }) => ({
    ...{ action: 'MEMBER_ROLE_SET', userId: principal, spaceId: resource },
    role: role.toUpperCase(),
  }),
  'access.revoked': ({ principal, resource }) => ({
    action: 'MEMBER_REMOVED',
    userId: principal,
    spaceId: resource,
  }),
  'principal.suspended': ({ principal }) => ({ action: 'USER_DEACTIVATED', userId: principal }),
  'principal.reinstated': ({ principal }) => ({ action: 'USER_REACTIVATED', userId: principal }),
  'workspace.migrated': ({ workspace, to }) => ({
    action: 'SPACE_TRANSFERRED',
    spaceId: workspace,
    toOrgId: to,
  }),
};

const ABORT_EVERY = 5;

/** One record, so that a write of two events is all or nothing, and one key a story, so that they keep their order. */
function messagesOf(cluster, story, value) {
  const poison = cluster.poisoning ? [recordOf(POISON)] : [];
  return [...poison, recordOf(value)].map((record) => ({ ...record, key: story.name }));
}

export const CHANNELS = {
  http: (cluster) => async (_story, events, checkedOn) => {
    const { revision } = await cluster.writableNode(checkedOn).post('/v1/events', events);
    return Number(revision);
  },

  kafka: (cluster) => async (story, events) => {
    const messages = messagesOf(cluster, story, { value: JSON.stringify(events) });
    await cluster.producer.send({ topic: cluster.topic, messages });
  },

  foreign:
    (cluster) =>
    async (story, [{ type, data, id, time }]) => {
      const messages = messagesOf(cluster, story, { eventId: id, occurredAt: time, ...FOREIGN[type](data) });
      await cluster.producer.send({ topic: cluster.foreignTopic, messages });
    },

  transaction(cluster) {
    const transactionalId = randomUUID();
    let [producer, count] = [undefined, 0];
    const run = async (story, events, ending) => {
      const transaction = await producer.transaction();
      const messages = messagesOf(cluster, story, { value: JSON.stringify(events) });
      await transaction.send({ topic: cluster.topic, messages });
      await transaction[ending]();
    };
    return async (story, events) => {
      try {
        producer ??= await cluster.clients.transactionalProducer(transactionalId);
        // A grant that no script knows of: were it applied, later denials would be allows.
        const { principal, resource } = story.questions[0];
        const decoy = { type: 'role.granted', data: { principal, resource, role: 'admin' } };
        if (++count % ABORT_EVERY === 0) await run(story, [decoy], 'abort');
        await run(story, events, 'commit');
      } catch (error) {
        producer = undefined;
        throw error;
      }
    };
  },
};
