/** The five requests that Sayso makes, each in one version that Kafka has spoken since 2.8. */
import { groupBy } from '#core';
import type { InEpoch, TopicPartition } from '#engine';
import type { Decoder, Encoder, Request } from './kafkajs-internals.js';

export const NO_ERROR = 0;
export const OFFSET_OUT_OF_RANGE = 1;
export const UNKNOWN_TOPIC = 3;

/** What to ask `listOffsets` for. */
export const HIGH_WATERMARK = -1;
export const LOG_START = -2;

const NOT_A_REPLICA = -1;
const READ_UNCOMMITTED = 0;
const READ_COMMITTED = 1;
const TOPIC_RESOURCE = 2;
const UUID_BYTES = 16;

export interface Metadata {
  /** The address of each live broker, by id. */
  readonly brokers: ReadonlyMap<number, string>;
  readonly topics: readonly {
    readonly error: number;
    readonly topic: string;
    readonly id: string;
    readonly partitions: readonly { partition: number; leader: number; epoch: number; replicas: number[] }[];
  }[];
}

export function metadata(topics: readonly string[]): Request<Metadata> {
  const noTags = 0;
  return {
    api: { apiName: 'Metadata', apiKey: 3, apiVersion: 10 },
    write(out) {
      out.writeUVarInt(noTags).writeUVarInt(topics.length + 1);
      for (const topic of topics) {
        out.writeBuffer(Buffer.alloc(UUID_BYTES)).writeUVarIntString(topic).writeUVarInt(noTags);
      }
      // Create no topic, and list nobody's rights.
      out.writeBoolean(false).writeBoolean(false).writeBoolean(false).writeUVarInt(noTags);
    },
    read(input) {
      const ids = (): number[] => input.readUVarIntArray(() => input.readInt32()) ?? [];
      skipTags(input);
      input.readInt32(); // throttle time
      const brokers = structs(input, () => {
        const broker = [
          input.readInt32(),
          `${input.readUVarIntString() ?? ''}:${input.readInt32()}`,
        ] as const;
        input.readUVarIntString(); // rack
        return broker;
      });
      input.readUVarIntString(); // cluster id
      input.readInt32(); // controller
      const described = structs(input, () => {
        const error = input.readInt16();
        const topic = input.readUVarIntString() ?? '';
        const id = input.readBytes(UUID_BYTES)?.toString('base64url') ?? '';
        input.readBoolean(); // internal
        const partitions = structs(input, () => {
          input.readInt16(); // an error, which the leader's id shows as well
          const state = {
            partition: input.readInt32(),
            leader: input.readInt32(),
            epoch: input.readInt32(),
            replicas: ids(),
          };
          ids(); // in sync
          ids(); // offline
          return state;
        });
        input.readInt32(); // rights
        return { error, topic, id, partitions };
      });
      return { brokers: new Map(brokers), topics: described };
    },
  };
}

export interface ListedOffset extends TopicPartition {
  readonly error: number;
  readonly offset: number;
}

/**
 * Not `read_committed`, whose end is the last stable offset: a producer hears that its transaction is
 * committed before the marker that moves that offset is written.
 */
export function listOffsets(partitions: readonly InEpoch[], which: number): Request<ListedOffset[]> {
  return {
    api: { apiName: 'ListOffsets', apiKey: 2, apiVersion: 5 },
    write(out) {
      out.writeInt32(NOT_A_REPLICA).writeInt8(READ_UNCOMMITTED);
      writeByTopic(out, partitions, ({ epoch }) => out.writeInt32(epoch).writeInt64(which));
    },
    read(input) {
      input.readInt32(); // throttle time
      return readByTopic(input, () => {
        const error = input.readInt16();
        input.readInt64(); // timestamp
        const offset = Number(input.readInt64());
        input.readInt32(); // epoch
        return { error, offset };
      });
    },
  };
}

/** Where the records of the leader epochs up to `since` end in each leader's log, or -1 if it knows of no such epoch. */
export function epochEnds(partitions: readonly (InEpoch & { since: number })[]): Request<ListedOffset[]> {
  return {
    api: { apiName: 'OffsetForLeaderEpoch', apiKey: 23, apiVersion: 3 },
    write(out) {
      out.writeInt32(NOT_A_REPLICA);
      writeByTopic(out, partitions, ({ epoch, since }) => out.writeInt32(epoch).writeInt32(since));
    },
    read(input) {
      input.readInt32(); // throttle time
      const topics = input.readArray(() => {
        const topic = input.readString() ?? '';
        return input.readArray(() => {
          const [error, partition] = [input.readInt16(), input.readInt32()];
          input.readInt32(); // epoch
          return { topic, partition, error, offset: Number(input.readInt64()) };
        });
      });
      return topics.flat();
    },
  };
}

export interface AbortedTransaction {
  readonly producerId: string;
  readonly firstOffset: number;
}

export interface Fetched extends TopicPartition {
  readonly error: number;
  readonly aborted: readonly AbortedTransaction[];
  readonly batches: Buffer;
}

const FETCH_BYTES = { all: 2 * 1024 * 1024, perPartition: 512 * 1024 };

export function fetch(
  positions: readonly (InEpoch & { next: number })[],
  waitMs: number,
): Request<Fetched[]> {
  return {
    api: { apiName: 'Fetch', apiKey: 1, apiVersion: 10 },
    write(out) {
      out.writeInt32(NOT_A_REPLICA).writeInt32(waitMs).writeInt32(1).writeInt32(FETCH_BYTES.all);
      out.writeInt8(READ_COMMITTED).writeInt32(0).writeInt32(-1); // no fetch session
      writeByTopic(out, positions, ({ epoch, next }) =>
        out.writeInt32(epoch).writeInt64(next).writeInt64(-1).writeInt32(FETCH_BYTES.perPartition),
      );
      out.writeInt32(0); // no topics to forget
    },
    read(input) {
      input.forward(4 + 2 + 4); // throttle time, and the error and id of a session
      return readByTopic(input, () => {
        const error = input.readInt16();
        input.forward(3 * 8); // high watermark, last stable offset, log start
        const aborted = input.readArray(() => ({
          producerId: String(input.readInt64()),
          firstOffset: Number(input.readInt64()),
        }));
        return { error, aborted, batches: input.readBytes() ?? Buffer.alloc(0) };
      });
    },
  };
}

export interface TopicConfig {
  readonly error: number;
  readonly entries: ReadonlyMap<string | null, string | null>;
}

export function describeTopicConfig(topic: string): Request<TopicConfig | undefined> {
  return {
    api: { apiName: 'DescribeConfigs', apiKey: 32, apiVersion: 2 },
    write(out) {
      out.writeInt32(1).writeInt8(TOPIC_RESOURCE).writeString(topic);
      out.writeInt32(-1).writeBoolean(false); // every entry, without synonyms
    },
    read(input) {
      input.readInt32(); // throttle time
      const [config] = input.readArray(() => {
        const error = input.readInt16();
        input.readString(); // message
        input.readInt8(); // resource type
        input.readString(); // resource name
        const entries = input.readArray(() => {
          const entry = [input.readString(), input.readString()] as const;
          input.forward(3 + 4); // read-only, source, sensitive, and the empty list of synonyms
          return entry;
        });
        return { error, entries: new Map(entries) };
      });
      return config;
    },
  };
}

function writeByTopic<Item extends TopicPartition>(
  out: Encoder,
  items: readonly Item[],
  writeRest: (item: Item) => unknown,
): void {
  const topics = groupBy(items, (item) => item.topic);
  out.writeInt32(topics.size);
  for (const [topic, partitions] of topics) {
    out.writeString(topic).writeInt32(partitions.length);
    for (const item of partitions) {
      out.writeInt32(item.partition);
      writeRest(item);
    }
  }
}

function readByTopic<Rest>(input: Decoder, readRest: () => Rest): (TopicPartition & Rest)[] {
  const topics = input.readArray(() => {
    const topic = input.readString() ?? '';
    return input.readArray(() => ({ topic, partition: input.readInt32(), ...readRest() }));
  });
  return topics.flat();
}

/** An array in the flexible encoding, where each item ends with tagged fields. */
function structs<Item>(input: Decoder, read: () => Item): Item[] {
  const items = input.readUVarIntArray(() => {
    const item = read();
    skipTags(input);
    return item;
  });
  return items ?? [];
}

function skipTags(input: Decoder): void {
  for (let tags = input.readUVarInt(); tags > 0; tags--) {
    input.readUVarInt();
    input.forward(input.readUVarInt());
  }
}
