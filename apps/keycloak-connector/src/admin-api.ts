import * as oidc from 'openid-client';
import { z } from 'zod';
import { rootMessageOf, segment } from '#client/http';
import { clientSecret, type KeycloakFlags, keycloakUrlOf } from './flags.js';

const PAGE_SIZE = 500;
const ROLES_NEEDED = 'the roles view-events, view-realm and view-users of realm-management';

/** Keycloak's words for a missing user, group or role. A proxy, or a missing realm, answers 404 as well. */
const absenceSchema = z.object({
  error: z.string().regex(/^(user not found|could not find (group|role))/i),
});

/** Keycloak itself says that there is no such user, group or role. */
export class AbsentError extends Error {}

/** An outage, as against a wrong setting. */
export class UnavailableError extends Error {}

type Query = Record<string, string | number | boolean>;

/** Reads one realm through the admin API, as a client's service account. */
export class AdminApi {
  private readonly url: string;
  private readonly adminUrl: string;
  private readonly client: oidc.Configuration;
  private token: Promise<string> | undefined;

  constructor(private readonly flags: KeycloakFlags) {
    this.url = keycloakUrlOf(flags);
    const realmPath = `realms/${segment(flags.realm)}`;
    this.adminUrl = `${this.url}/admin/${realmPath}`;
    // No discovery: it would name the public address, and the admin API is often only on a private one.
    const issuer = `${this.url}/${realmPath}`;
    const server = { issuer, token_endpoint: `${issuer}/protocol/openid-connect/token` };
    this.client = new oidc.Configuration(server, flags.clientId, clientSecret());
    this.client.timeout = Math.ceil(flags.timeout / 1000);
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- Marked so only to stand out.
    if (this.url.startsWith('http:')) oidc.allowInsecureRequests(this.client);
  }

  async get<Answer>(path: string, schema: z.ZodType<Answer>, query: Query = {}): Promise<Answer> {
    let answer = await this.ask(path, query);
    if (answer.status === 401) answer = await this.ask(path, query);
    const { status, body } = answer;
    const request = `GET ${this.adminUrl}${path}`;
    if (status === 404 && absenceSchema.safeParse(body).success)
      throw new AbsentError(`${request} found nothing`);
    if (status === 403) {
      throw new Error(`${request} is forbidden: ${this.flags.clientId} needs ${ROLES_NEEDED}`);
    }
    if (status >= 500 || status === 429) throw new UnavailableError(`${request} answered ${status}`);
    if (status !== 200) throw new Error(`${request} answered ${status}`);
    const parsed = schema.safeParse(body);
    if (!parsed.success) throw new Error(`${request} gave an answer that is not Keycloak's`);
    return parsed.data;
  }

  /** Pages go by offset, so a deletion meanwhile hides another item. What a listing lacks may still exist. */
  async list<Item>(path: string, item: z.ZodType<Item>, query: Query = {}): Promise<Item[]> {
    const items: Item[] = [];
    for (;;) {
      const page = await this.get(path, z.array(item), { ...query, first: items.length, max: PAGE_SIZE });
      items.push(...page);
      if (page.length < PAGE_SIZE) return items;
    }
  }

  private async ask(path: string, query: Query): Promise<{ status: number; body: unknown }> {
    const url = new URL(this.adminUrl + path);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
    const token = (this.token ??= this.signIn());
    const headers = { authorization: `Bearer ${await token}`, accept: 'application/json' };
    try {
      const signal = AbortSignal.timeout(this.flags.timeout);
      const response = await fetch(url, { headers, signal, redirect: 'manual' });
      // The token has expired, or is from before the client was given its roles.
      if ([401, 403].includes(response.status) && this.token === token) this.token = undefined;
      return { status: response.status, body: await response.json().catch(() => undefined) };
    } catch (error) {
      throw this.unreachable(error);
    }
  }

  private async signIn(): Promise<string> {
    try {
      return (await oidc.clientCredentialsGrant(this.client)).access_token;
    } catch (error) {
      this.token = undefined;
      throw this.signInFailure(error);
    }
  }

  private signInFailure(error: unknown): Error {
    const { clientId, realm } = this.flags;
    const status = statusOf(error);
    if (status === 404) return new Error(`Keycloak at ${this.url} has no realm ${realm}`);
    if (status !== 400 && status !== 401) return this.unreachable(error);
    return new Error(
      `Keycloak refused the client ${clientId}: check its secret, and that it has a service account`,
    );
  }

  /** The error is not kept as the cause, since it may hold the request. */
  private unreachable(error: unknown): Error {
    const why = statusOf(error) ?? rootMessageOf(error);
    return new UnavailableError(`Keycloak at ${this.url} is unavailable: ${why}`);
  }
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof oidc.ResponseBodyError || error instanceof oidc.WWWAuthenticateChallengeError) {
    return error.status;
  }
  return error instanceof Error && error.cause instanceof Response ? error.cause.status : undefined;
}
