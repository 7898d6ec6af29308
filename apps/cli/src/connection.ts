import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '#api/errors';
import { type Attribution, Sayso, type SaysoOptions } from '#client';
import { baseUrlOf, type Call, isObject, Transport } from '#client/http';
import { SETTINGS } from '#settings/table';

export interface ConnectionFlags extends Attribution {
  url?: string;
  key?: string;
  dataDir?: string;
  /** In milliseconds. */
  timeout: number;
}

/** Matched against a parsed URL, in which every spelling of an address has become the usual one. */
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function clientOf(flags: ConnectionFlags): Sayso {
  return new Sayso(optionsOf(flags));
}

/** For the routes that the client has no method for. */
export function transportOf(flags: ConnectionFlags): Transport {
  return new Transport(optionsOf(flags));
}

/** One call to such a route. Its answer is believed if it has the field that the caller `expects`. */
export function request<Answer>(
  flags: ConnectionFlags,
  call: Call,
  expects: keyof Answer & string,
): Promise<Answer> {
  return transportOf(flags).json(call, (answer): answer is Answer => isObject(answer) && expects in answer);
}

export function optionsOf(flags: ConnectionFlags): SaysoOptions {
  const url = baseUrlOf(flags.url);
  const { SAYSO_KEY, SAYSO_ADMIN_KEY } = process.env;
  const key = flags.key ?? (SAYSO_KEY || SAYSO_ADMIN_KEY || localAdminKey(url, flags));
  return { url, key, timeoutMs: flags.timeout, by: flags.by, reason: flags.reason };
}

function localAdminKey(url: string, { dataDir }: ConnectionFlags): string {
  const advice = 'no key: set SAYSO_KEY or pass --key';
  if (!LOOPBACK.test(new URL(url).hostname)) {
    throw new Error(`${advice} (admin.key is only sent to a loopback address)`);
  }
  const file = join(dataDir ?? (process.env.SAYSO_DATA_DIR || SETTINGS.dataDir.default), 'admin.key');
  try {
    return readFileSync(file, 'utf8');
  } catch (cause) {
    throw new Error(`${advice}, or name the node's --data-dir (${messageOf(cause)})`, { cause });
  }
}
