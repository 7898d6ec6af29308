import { credentials, loadPackageDefinition, Metadata, status } from '@grpc/grpc-js';
import { fromJSON } from '@grpc/proto-loader';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import { Body, Controller, Get, Inject, Module, Param, Post, UseInterceptors } from '@nestjs/common';
import { APP_INTERCEPTOR, NestFactory } from '@nestjs/core';
import {
  ClientProxyFactory,
  GrpcMethod,
  GrpcStreamCall,
  GrpcStreamMethod,
  MessagePattern,
  Payload,
  Transport,
} from '@nestjs/microservices';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import protobuf from 'protobufjs';
import { concatMap, firstValueFrom, type Observable, of, Subject, take } from 'rxjs';
import {
  Caller,
  Guard,
  NO_RESOURCE,
  Public,
  Requires,
  SaysoModule,
} from '../../libs/client/src/nest/index.js';
import { freePort } from '../servers/ports.js';
import { POLICY } from '../support/api.js';
import { call, DOCUMENTS, itGuardsRoutes, type World } from '../support/guarded-routes.js';
import { startGuardedWorld } from '../support/guarded.js';

const invitingTo = (resource: string) => ({ verb: 'members:invite', resource });
const invitingToIt = (message: { workspace: string }) => invitingTo(message.workspace);
const toLegal = { transform: (id: string) => id.replace('finance', 'legal') };
const cache = {
  intercept: (context, next) =>
    context.getHandler().name === 'cached' ? of({ by: 'the cache' }) : next.handle(),
};

/** Holds a request until the next one comes, and so resumes it in that one's asynchronous context. */
const turnstile = {
  waiting: new Subject<void>(),
  opened: new Subject<void>(),
  intercept(_context, next) {
    if (this.opened.observed) return (this.opened.next(), next.handle());
    this.waiting.next();
    return this.opened.pipe(
      take(1),
      concatMap(() => next.handle()),
    );
  },
};

let world: World;
const invited: unknown[] = [];

function invite(workspace: string, { principal } = { principal: 'unknown' }) {
  invited.push(workspace);
  return { by: principal };
}

@Controller()
class Workspaces {
  constructor(@Inject(Guard) private readonly guard: Guard) {}

  @Post('workspaces/:id/members')
  @Requires(invitingTo)
  byPath(@Param('id') id: string, @Caller() caller) {
    return invite(id, caller);
  }

  @Requires(invitingTo)
  @Post('members')
  byBody(@Body('workspace') id: string, @Caller() caller) {
    return invite(id, caller);
  }

  @Post('piped/:id')
  @Requires(invitingTo)
  piped(@Param('id', toLegal) id: string) {
    return invite(id);
  }

  @Post('queued')
  @UseInterceptors(turnstile)
  @Requires(invitingTo('ws_finance'))
  queued(@Caller() caller) {
    return invite(caller.principal);
  }

  @Get('documents')
  @Requires({ verb: 'documents:read', resource: NO_RESOURCE })
  search(@Caller() caller) {
    return this.guard.filter(caller, 'documents:read', DOCUMENTS, (row) => row);
  }

  @Post('documents')
  @Requires({ verb: 'documents:read', resource: NO_RESOURCE })
  write(@Caller() caller) {
    return this.guard.require(caller, { verb: 'documents:write', resource: 'ws_finance' });
  }

  @Get('cached')
  @Requires(invitingTo('ws_finance'))
  cached() {}

  @Post('undeclared')
  undeclared() {
    return invite('anywhere');
  }

  @Get('health')
  @Public()
  health() {
    return { up: true };
  }

  @Post('detour')
  @Public()
  detour() {
    return this.piped('ws_finance');
  }
}

@Public()
@Controller('lobby')
class Lobby {
  @Get()
  look() {
    return { open: true };
  }

  @Post()
  @Public()
  @Requires(invitingTo('ws_finance'))
  enter() {
    return invite('ws_finance');
  }
}

@Controller('annex')
class Annex extends Lobby {}

const PROTO = `syntax = "proto3"; package test;
  message Invitation { string workspace = 1; }
  message Receipt { string by = 1; }
  service Members {
    rpc Invite (Invitation) returns (Receipt);
    rpc Piped (Invitation) returns (Receipt);
    rpc Cached (Invitation) returns (Receipt);
    rpc Undeclared (Invitation) returns (Receipt);
    rpc Open (Invitation) returns (Receipt);
    rpc Follow (Invitation) returns (stream Receipt);
    rpc InviteEach (stream Invitation) returns (stream Receipt);
    rpc ByFirstMessage (stream Invitation) returns (stream Receipt);
    rpc Raw (stream Invitation) returns (stream Receipt);
  }`;
const packageDefinition = fromJSON(protobuf.parse(PROTO).root.toJSON());

@Controller()
@UseInterceptors(cache)
class Members {
  constructor(@Inject(Guard) private readonly guard: Guard) {}

  @GrpcMethod()
  @Requires(invitingToIt)
  invite(@Payload() message, @Caller() caller) {
    return invite(message.workspace, caller);
  }

  @GrpcMethod()
  @Requires(invitingTo)
  piped(@Payload('workspace', toLegal) id: string) {
    return invite(id);
  }

  @GrpcMethod()
  @Requires(invitingToIt)
  cached() {}

  @GrpcMethod()
  undeclared() {
    return invite('anywhere');
  }

  @GrpcMethod()
  @Public()
  open() {
    return { by: 'anyone' };
  }

  @GrpcMethod()
  @Requires(invitingToIt)
  follow(message) {
    return of(invite(message.workspace), { by: 'again' });
  }

  @GrpcStreamMethod()
  @Requires({ verb: 'members:invite', resource: NO_RESOURCE })
  inviteEach(@Payload() messages: Observable<{ workspace: string }>, @Caller() caller) {
    return messages.pipe(
      concatMap(async (message) => {
        await this.guard.require(caller, invitingToIt(message));
        return invite(message.workspace, caller);
      }),
    );
  }

  @Requires((message: { workspace?: string }) => invitingTo(message.workspace ?? 'ws_finance'))
  @GrpcStreamMethod()
  byFirstMessage(messages) {
    return messages.pipe(concatMap(async ({ workspace }) => invite(workspace)));
  }

  @GrpcStreamCall()
  @Requires(invitingTo('ws_finance'))
  raw(stream) {
    stream.on('data', () => stream.write(invite('ws_finance'))).on('end', () => stream.end());
  }

  @MessagePattern('declared', Transport.TCP)
  @Requires(invitingTo('ws_finance'))
  declaredMessage() {
    return invite('ws_finance');
  }

  @MessagePattern('undeclared', Transport.TCP)
  undeclaredMessage() {
    return invite('anywhere');
  }
}

async function createApp(adapter) {
  @Module({
    imports: [SaysoModule.forRootAsync({ useFactory: async () => world.options })],
    controllers: [Workspaces, Lobby, Annex, Members],
    providers: [{ provide: APP_INTERCEPTOR, useValue: cache }],
  })
  class App {}
  return NestFactory.create(App, adapter, { logger: false, abortOnError: false });
}

beforeAll(async () => {
  world = await startGuardedWorld();
  await world.api.send({ type: 'principal.suspended', data: { principal: 'u_suspended' } });
});
beforeEach(() => {
  world.reset();
  invited.length = 0;
});
afterAll(() => world.stop());

describe.each([
  ['Express', ExpressAdapter],
  ['Fastify', FastifyAdapter],
])('Nest on %s', (_name, Adapter) => {
  let app, url: string;
  beforeAll(async () => {
    app = await createApp(new Adapter());
    await app.listen(0, '127.0.0.1');
    url = await app.getUrl();
  });
  afterAll(() => app.close());

  itGuardsRoutes(() => ({ world, url, invited }));

  it('refuses a handler that declares nothing, even to an admin', async () => {
    const answer = await call(url, 'POST /undeclared', await world.headersFor('u_admin'));
    expect(answer).toMatchObject({ status: 403, body: { code: 'undeclared' } });
    expect(invited).toEqual([]);
  });

  it('opens what is public, but neither a requirement within it nor a subclass', async () => {
    const lines = ['GET /health', 'GET /lobby', 'POST /lobby', 'GET /annex'];
    const answers = await Promise.all(lines.map((line) => call(url, line)));
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 401, 403]);
  });

  it('checks the id as a pipe has left it', async () => {
    expect((await call(url, 'POST /piped/ws_finance', await world.headersFor('u_admin'))).status).toBe(403);
    expect(world.asked).toMatchObject([{ body: { resource: 'ws_legal' } }]);
  });

  it('lets no global cache answer in place of the check', async () => {
    expect((await call(url, 'GET /cached', await world.headersFor('u_read'))).status).toBe(500);
  });

  it("checks a request as its own caller, though a queue resumes it in another's context", async () => {
    const [viewer, admin] = [await world.headersFor('u_read'), await world.headersFor('u_admin')];
    const waiting = firstValueFrom(turnstile.waiting);
    const held = call(url, 'POST /queued', viewer);
    await waiting;
    const answers = await Promise.all([held, call(url, 'POST /queued', admin)]);
    expect(invited).toEqual(['u_admin']);
    expect(answers.map(({ status }) => status)).toEqual([403, 201]);
  });

  it('does not let a public handler call a guarded one', async () => {
    expect((await call(url, 'POST /detour')).status).toBe(500);
    expect(invited).toEqual([]);
  });
});

describe.each([true, false])('Nest microservices with inheritAppConfig %s', (inheritAppConfig) => {
  let app, client, tcp;
  beforeAll(async () => {
    const [grpcPort, port] = [await freePort(), await freePort()];
    const url = `127.0.0.1:${grpcPort}`;
    const tcpOptions = { transport: Transport.TCP, options: { host: '127.0.0.1', port } } as const;
    app = await createApp(new FastifyAdapter());
    app.connectMicroservice(
      { transport: Transport.GRPC, options: { url, package: 'test', packageDefinition } },
      { inheritAppConfig },
    );
    app.connectMicroservice(tcpOptions, { inheritAppConfig });
    await app.startAllMicroservices();
    client = new (loadPackageDefinition(packageDefinition).test as never as { Members }).Members(
      url,
      credentials.createInsecure(),
    );
    tcp = ClientProxyFactory.create(tcpOptions);
  });
  afterAll(async () => {
    client.close();
    tcp.close();
    await app.close();
  });

  async function metadataFor(sub?: string, scope?: string) {
    return Metadata.fromHttp2Headers(sub ? await world.headersFor(sub, scope) : {});
  }

  /** The answer, or the error. */
  async function unary(method: string, sub?: string, scope?: string, workspace = 'ws_finance') {
    const metadata = await metadataFor(sub, scope);
    return new Promise((resolve) =>
      client[method]({ workspace }, metadata, (error, answer) => resolve(error ?? answer)),
    );
  }

  /** Each answer's `by`, and then the status. */
  function outcomeOf(stream) {
    const seen: unknown[] = [];
    stream.on('data', ({ by }) => seen.push(by)).on('error', () => {});
    const ended = (event) => new Promise<{ code }>((resolve) => stream.on(event, resolve));
    return Promise.all([ended('status'), Promise.race([ended('end'), ended('error')])]).then(([{ code }]) => [
      ...seen,
      code,
    ]);
  }

  async function streaming(method: string, sub: string | undefined, ...workspaces: string[]) {
    const stream = client[method](await metadataFor(sub));
    for (const workspace of workspaces) stream.write({ workspace });
    return outcomeOf(stream.end());
  }

  it('lets an admin invite, after one check', async () => {
    expect(await unary('Invite', 'u_admin')).toEqual({ by: 'u_admin' });
    expect(world.asked).toHaveLength(1);
  });

  it('gives each refusal its status', async () => {
    expect(await unary('Invite')).toMatchObject({ code: status.UNAUTHENTICATED });
    expect(await unary('Invite', 'u_read')).toMatchObject({
      code: status.PERMISSION_DENIED,
      details: expect.stringMatching(/^originator_not_entitled: /),
    });
    expect(await unary('Invite', 'u_admin', '')).toMatchObject({
      code: status.PERMISSION_DENIED,
      details: 'insufficient_scope: the token needs these scopes: members:invite',
    });
    expect(await unary('Invite', 'u_admin', undefined, '')).toMatchObject({ code: status.INVALID_ARGUMENT });
    world.isCutOff = true;
    expect(await unary('Invite', 'u_admin')).toMatchObject({ code: status.UNAVAILABLE });
    expect(invited).toEqual([]);
  });

  it('names the approval in its refusal, which stands for that method and message', async () => {
    await world.api.applyPolicy({ ...POLICY, approvals: [{ verbs: ['members:invite'] }] });
    const { code, details } = await unary('Invite', 'u_admin');
    const [, id] = /^approval_required: .* \((apr_\S+)\)$/.exec(details)!;
    const approved = await world.api.ok(`POST /v1/approvals/${id}`, { decision: 'approve' });
    const answers = [await unary('Invite', 'u_admin'), await unary('Invite', 'u_admin')];
    await world.api.applyPolicy();
    expect(approved.arguments).toEqual({ method: 'Members.invite', body: { workspace: 'ws_finance' } });
    expect(answers).toMatchObject([{ by: 'u_admin' }, { code }]);
    expect(code).toBe(status.PERMISSION_DENIED);
  });

  it('refuses a handler that declares nothing, and opens a public one', async () => {
    expect(await unary('Undeclared', 'u_admin')).toMatchObject({ code: status.PERMISSION_DENIED });
    expect(await unary('Open')).toEqual({ by: 'anyone' });
    expect(invited).toEqual([]);
  });

  it('is fooled by neither a pipe nor a cache', async () => {
    expect(await unary('Piped', 'u_admin')).toMatchObject({ code: status.PERMISSION_DENIED });
    expect(await unary('Cached', 'u_read')).toMatchObject({ code: status.UNKNOWN });
  });

  it('guards a stream of answers', async () => {
    const follow = async (sub) =>
      outcomeOf(client.Follow({ workspace: 'ws_finance' }, await metadataFor(sub)));
    expect(await follow('u_admin')).toEqual(['unknown', 'again', status.OK]);
    expect(await follow('u_read')).toEqual([status.PERMISSION_DENIED]);
  });

  it("ends the caller's stream at the first message that is refused", async () => {
    expect(await streaming('InviteEach', undefined, 'ws_finance')).toEqual([status.UNAUTHENTICATED]);
    const outcome = await streaming('InviteEach', 'u_admin', 'ws_finance', 'ws_legal', 'ws_finance');
    expect(outcome).toEqual(['u_admin', status.PERMISSION_DENIED]);
    expect(invited).toEqual(['ws_finance']);
  });

  it('loses no message that came while the stream was being checked', async () => {
    const outcome = await streaming('InviteEach', 'u_admin', 'ws_finance', 'ws_finance');
    expect(outcome).toEqual(['u_admin', 'u_admin', status.OK]);
  });

  it('survives refusing a stream whose caller has finished sending', async () => {
    expect(await streaming('InviteEach', 'u_suspended', 'ws_finance')).toEqual([status.PERMISSION_DENIED]);
  });

  it('refuses to take a resource from a stream that has brought no message yet', async () => {
    expect(await streaming('ByFirstMessage', 'u_admin', 'ws_legal')).toEqual([status.UNKNOWN]);
    expect(invited).toEqual([]);
  });

  it('guards a raw stream', async () => {
    expect(await streaming('Raw', 'u_read', 'ws_finance')).toEqual([status.PERMISSION_DENIED]);
    expect(await streaming('Raw', 'u_admin', 'ws_finance')).toEqual(['unknown', status.OK]);
  });

  it('refuses a transport that carries no credentials', async () => {
    const message = { metadata: await world.headersFor('u_admin') };
    await expect(firstValueFrom(tcp.send('declared', message))).rejects.toMatchObject({
      code: status.UNAUTHENTICATED,
    });
    await expect(firstValueFrom(tcp.send('undeclared', message))).rejects.toMatchObject({
      code: status.PERMISSION_DENIED,
    });
    expect(invited).toEqual([]);
  });
});
