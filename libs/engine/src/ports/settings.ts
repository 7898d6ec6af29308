/** Those of a node's settings that the engine goes by. Durations are in milliseconds. */
export interface EngineSettings {
  readonly adminKey: string;
  readonly cacheMb: number;
  readonly waitForFeed: 'delegated' | 'all' | 'none';
  readonly maxStale: number;
  readonly maxWaitingReads: number;
  readonly audit: 'delegated' | 'all' | 'none';
  readonly auditBuffered: boolean;
  readonly auditBufferMb: number;
  readonly auditOmit?: readonly string[] | undefined;
  readonly auditRetention: number;
  readonly changeRetention: number;
  readonly eventIdRetention: number;
  readonly feedDeadline: number;
  readonly kafkaConsume: boolean;
  readonly kafkaOnRefused: 'hold' | 'continue';
}
