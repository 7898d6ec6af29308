import { setTimeout as sleep } from 'node:timers/promises';
import { megabytes, percent, under } from '../report.js';
import { awake } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { cpuSecondsOf, residentMbOf } from '../usage.js';

/** What a warm node on PostgreSQL, Redis and Kafka uses when nobody asks it anything. */
export async function idle(stage) {
  const seconds = stage.options.quick ? 2 : 15;
  const env = { ...(await stage.feed()).env, SAYSO_REDIS_URL: (await stage.server('redis')).url };
  const sayso = await warmSayso(stage, { profile: 'idle', env });
  const { pid } = sayso.server;
  const share = await awake(sayso, async () => {
    await sleep(1000);
    const before = cpuSecondsOf(pid);
    await sleep(seconds * 1000);
    return (cpuSecondsOf(pid) - before) / seconds;
  });
  const residentMb = residentMbOf(pid);
  return {
    title: 'An idle node',
    table: [
      ['Watched for', 'Of one core', 'Resident memory'],
      [`${seconds} s`, percent(share), megabytes(residentMb)],
    ],
    targets: [under('An idle node, of one core', share, 0.02, percent)],
    raw: { share, residentMb },
  };
}
