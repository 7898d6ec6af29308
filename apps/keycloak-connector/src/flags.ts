import { join } from 'node:path';
import { secureUrlOf, webUrlOf } from '#client/http';

export interface KeycloakFlags {
  /** The service's. */
  url?: string;
  dataDir?: string;
  keycloakUrl: string;
  realm: string;
  clientId: string;
  allowInsecureHttp?: true;
  source?: string;
  to?: 'kafka' | 'service';
  state?: string;
  /** In milliseconds, as are `reconcile` and `timeout`. */
  poll: number;
  reconcile: number;
  timeout: number;
}

/** Leaves room, in an id of 512 bytes, for what a group's adds to it. */
const LONGEST_SOURCE_BYTES = 256;

export function sourceOf({ realm, source = `keycloak:${realm}` }: KeycloakFlags): string {
  if (/^\P{Cc}+$/u.test(source) && Buffer.byteLength(source) <= LONGEST_SOURCE_BYTES) return source;
  throw new Error(`--source must be 1 to ${LONGEST_SOURCE_BYTES} bytes without control characters`);
}

export function stateFileOf({ state, realm }: KeycloakFlags, dataDir: string): string {
  return state ?? join(dataDir, `keycloak-${encodeURIComponent(realm)}.db`);
}

/** Without a trailing slash. */
export function keycloakUrlOf(flags: KeycloakFlags): string {
  const { origin, pathname, href } = webUrlOf('--keycloak-url', flags.keycloakUrl);
  try {
    secureUrlOf('--keycloak-url', href, flags);
  } catch (cause) {
    throw new Error('--keycloak-url must be https, or http with --allow-insecure-http', { cause });
  }
  return origin + pathname.replace(/\/$/, '');
}

export function clientSecret(): string {
  const secret = process.env.SAYSO_KEYCLOAK_CLIENT_SECRET?.trim();
  if (!secret) throw new Error("set SAYSO_KEYCLOAK_CLIENT_SECRET to the client's secret");
  return secret;
}
