// Loaded with --import. The first broker to say who leads is believed.
import { Kafka } from '../../../libs/kafka/dist/kafka.js';

const { connect } = Kafka.prototype;
Kafka.prototype.connect = function () {
  return Object.assign(connect.call(this), { minInsync: { get: () => Infinity, set() {} } });
};
