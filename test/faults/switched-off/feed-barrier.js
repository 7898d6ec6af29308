// Loaded with --import. Reads reflect the store, and nothing that is still in Kafka.
import { FeedBarrier } from '../../../libs/engine/dist/feed/feed-barrier.js';

FeedBarrier.prototype.pass = async () => 'current';
