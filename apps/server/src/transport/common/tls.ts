import { createSecureContext } from 'node:tls';
import { messageOf } from '#api';
import { labelOf, readFileSetting, type Settings } from '#settings';

export interface Certificate {
  readonly cert: Buffer;
  readonly key: Buffer;
}

export function certificateOf(settings: Settings): Certificate | undefined {
  const [cert, key] = [readFileSetting(settings, 'tlsCert'), readFileSetting(settings, 'tlsKey')];
  if (!cert || !key) return undefined;
  try {
    createSecureContext({ cert, key });
    return { cert, key };
  } catch (cause) {
    const pair = `${labelOf('tlsCert')} and ${labelOf('tlsKey')}`;
    throw new Error(`${pair} are not a PEM certificate and its key: ${messageOf(cause)}`, { cause });
  }
}
