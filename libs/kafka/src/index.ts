export { Kafka } from './kafka.js';
