import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import { decodeText, idSchema, messageOf, quote, validate } from '#api';
import { YamlFile } from '#core';

const webUrlSchema = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' });

const originSchema = z
  .string()
  .refine(
    (text) => URL.canParse(text) && new URL(text).origin === text,
    'must be an origin, such as https://app.example',
  );

const hasOneOf =
  (...keys: string[]) =>
  (value: object): boolean =>
    keys.filter((key) => key in value).length === 1;

const ruleSchema = z
  .strictObject({
    verb: idSchema,
    argument: idSchema.optional().describe("The argument that holds a resource's id, or several."),
    prefix: idSchema.optional().describe('Goes before each id in that argument.'),
    exact: z.boolean().optional().describe('The server takes each of those ids in only one spelling.'),
    path: idSchema.optional().describe('The argument that holds a path in one of `folders`, or several.'),
    resource: idSchema.optional().describe('The one resource that every call needs.'),
    unchecked: z.array(idSchema).default([]).describe('The arguments that name no resource.'),
  })
  .refine(hasOneOf('argument', 'path', 'resource'), 'must have just one of argument, path and resource')
  .refine(({ prefix, argument }) => prefix === undefined || argument !== undefined, 'prefix needs argument')
  .refine(({ exact, argument }) => exact === undefined || argument !== undefined, 'exact needs argument');

// Not a union, whose errors would not say which key is wrong.
const rulesSchema = z.preprocess(
  (rules) => (Array.isArray(rules) ? (rules as unknown[]) : [rules]),
  z.array(ruleSchema).min(1, 'must have a rule'),
);

const serverSchema = z
  .strictObject({
    command: z.string().optional(),
    args: z.array(z.string()).default([]),
    env: z.array(z.string()).default([]).describe('The variables that the command inherits.'),
    settings: z.record(z.string(), z.string()).default({}).describe('More variables, which are no secret.'),
    url: webUrlSchema.optional(),
    headers: z.record(z.string(), z.string()).default({}).describe('For each, the variable that holds it.'),
    maxSessions: z.int().min(1).optional().describe('How many people have a session at a time.'),
    shareStateBetweenPeople: z.boolean().default(false).describe('One session for everyone.'),
  })
  .refine(hasOneOf('command', 'url'), 'must have just one of command and url');

/** The inner one could be reached through the outer: by another spelling, or by a call on the whole. */
const notNested =
  (startOf: (key: string) => string | undefined) =>
  (record: object, context: z.RefinementCtx): void => {
    const keys = Object.keys(record);
    for (const outer of keys) {
      const start = startOf(outer);
      const inner = keys.find((key) => key !== outer && start !== undefined && key.startsWith(start));
      if (inner) context.addIssue({ code: 'custom', path: [inner], message: `is inside ${quote(outer)}` });
    }
  };

/** A key of `resources` is a URI, or with a last `*` the start of many. */
export const startOfUris = (key: string): string | undefined =>
  key.endsWith('*') ? key.slice(0, -1) : undefined;

const foldersSchema = z
  .record(z.string().regex(/^(\/[^/]+)+$/, 'must be an absolute path without a last slash'), idSchema)
  .superRefine(notNested((folder) => `${folder}/`));

const resourcesSchema = z
  .record(z.string(), z.strictObject({ verb: idSchema, resource: idSchema }))
  .superRefine(notNested(startOfUris));

const CLIENTS_RULE = 'must list the ids of the clients that may call, or be "any"';

const configSchema = z
  .strictObject({
    url: webUrlSchema.optional(),
    issuer: webUrlSchema,
    audience: idSchema.optional(),
    claims: z.enum(['rfc9068', 'keycloak', 'entra', 'okta', 'auth0']).default('rfc9068'),
    groups: z
      .strictObject({ claim: idSchema, prefix: idSchema.optional() })
      .optional()
      .describe("The claim that lists a token's groups, which are sent with each check."),
    applicationIdUri: z
      .string()
      .min(1)
      .optional()
      .describe("Entra's name for the proxy, which goes before each scope."),
    actor: idSchema.default('mcp-proxy').describe("The proxy's own id as an agent."),
    // No default: where anyone can register a client, a suspended agent would come back under a new id.
    clients: z.union([z.array(idSchema, CLIENTS_RULE), z.literal('any', CLIENTS_RULE)]),
    approvalUrl: webUrlSchema
      .refine((url) => url.includes('{id}'), 'must have {id} where the id of the request goes')
      .optional()
      .describe('Your page on which a person approves a call.'),
    origins: z.array(originSchema).default([]).describe('Those of the browser clients.'),
    server: serverSchema,
    folders: foldersSchema.default({}),
    tools: z.record(z.string(), rulesSchema).default({}),
    prompts: z.record(z.string(), rulesSchema).default({}),
    resources: resourcesSchema.default({}),
  })
  .transform(({ tools, prompts, ...rest }) => ({
    ...rest,
    // A caller names these, and must not find `constructor` among them.
    tools: new Map(Object.entries(tools)),
    prompts: new Map(Object.entries(prompts)),
  }));

export type Rule = z.infer<typeof ruleSchema>;

export type Config = z.infer<typeof configSchema>;

export async function readConfig(file: string): Promise<Config> {
  try {
    const bytes = await buffer(file === '-' ? process.stdin : createReadStream(file));
    const yaml = new YamlFile(decodeText(bytes, 'the file'), 'invalid_request');
    return yaml.naming([], () => validate(configSchema, yaml.value, 'invalid_request'));
  } catch (cause) {
    throw new Error(`${file}: ${messageOf(cause)}`, { cause });
  }
}
