import type { TopicLayout } from '#engine';
import { errorName } from './kafkajs-internals.js';
import { NO_ERROR, type TopicConfig } from './protocol.js';

/** The least that the promise holds with. Counting a weaker topic so keeps a rolling restart from refusing checks. */
export const SAFE_MIN_INSYNC = 2;

/** Each completes a sentence that starts with the topic's name. */
export function weaknessesOf({ partitions }: TopicLayout, { error, entries }: TopicConfig): string[] {
  if (error !== NO_ERROR)
    return [`has settings that cannot be read (${errorName(error)}), so they are not checked`];
  const replicated = partitions.some(({ replicas }) => replicas.length > 1);
  const losing = 'a change of leader can lose an acknowledged revocation';
  const weaknesses: string[] = [];
  if (replicated && Number(entries.get('min.insync.replicas')) < SAFE_MIN_INSYNC) {
    weaknesses.push(`has min.insync.replicas=1: ${losing}`);
  }
  if (replicated && entries.get('unclean.leader.election.enable') === 'true') {
    weaknesses.push(`has unclean.leader.election.enable=true: ${losing}`);
  }
  if (entries.get('cleanup.policy')?.includes('compact')) {
    weaknesses.push(
      'is compacted: a revocation that is not yet applied is lost if a later record has its key',
    );
  }
  return weaknesses;
}
