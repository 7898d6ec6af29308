/** What differs between HTTP and gRPC, and what is known of each call in progress. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { type ExecutionContext, HttpException } from '@nestjs/common';
import { isObservable } from 'rxjs';
import type { VerifiedCaller } from '../guard/caller.js';
import { GuardError } from '../guard/guard-error.js';
import type { Guard } from '../guard/guard.js';
import type { IncomingRequest } from '../guard/headers.js';
import { type NodeResponse, settleByStatus } from '../guard/observer.js';
import type { Declaration } from '../guard/requirements.js';

/** A call that is only observed. Nothing about it has been verified. */
export interface ObservedCall {
  readonly guard: Guard;
  readonly request: IncomingRequest;
  /** Absent over gRPC. */
  readonly response: NodeResponse | undefined;
}

/** An authenticated call. */
export interface Call {
  readonly guard: Guard;
  readonly caller: VerifiedCaller;
  /** The handler starts before any of the caller's messages has come. */
  readonly isClientStream: boolean;
  isAllowed: boolean;
}

interface GrpcMetadata {
  getMap(): unknown;
  toJSON(): Record<string, (string | Buffer)[]>;
}

const calls = new WeakMap<object, Call | ObservedCall>();

/** A handler gets only the arguments that it asks for, so its call reaches its check this way. */
export const currentCall = new AsyncLocalStorage<Call | ObservedCall | undefined>();

export function callOf(context: ExecutionContext): Call | ObservedCall | undefined {
  const carrier = carrierOf(context);
  return carrier && calls.get(carrier);
}

export async function authenticate(guard: Guard, context: ExecutionContext): Promise<void> {
  const carrier = carrierOf(context);
  if (!carrier) throw new GuardError('unauthenticated', 'only HTTP and gRPC calls can be authenticated');
  if (calls.has(carrier)) return;
  const first: unknown = context.getArgByIndex(0);
  const isClientStream = isMetadata(carrier) && (isObservable(first) || carrier !== context.getArgByIndex(1));
  const method = `${context.getClass().name}.${context.getHandler().name}`;
  // A stream's messages have yet to come.
  const body = isClientStream ? new ReadableStream() : first;
  const request = isMetadata(carrier) ? { ...requestOf(carrier), method, body } : carrier;
  const caller = await guard.authenticate(request);
  calls.set(carrier, { guard, caller, isClientStream, isAllowed: false });
}

export function observe(guard: Guard, context: ExecutionContext): void {
  const carrier = carrierOf(context);
  if (!carrier) return;
  if (isMetadata(carrier)) {
    calls.set(carrier, { guard, request: requestOf(carrier), response: undefined });
    return;
  }
  // Fastify's reply wraps Node's response, and Express's is one.
  const reply = context.switchToHttp().getResponse<NodeResponse & { raw?: NodeResponse }>();
  calls.set(carrier, { guard, request: carrier, response: reply.raw ?? reply });
}

/** Runs a handler, and compares what it decides with Sayso's answer. A gRPC stream decides too late to tell. */
export async function whileObserving(
  { guard, request, response }: ObservedCall,
  needs: Declaration<[]>,
  handle: () => unknown,
): Promise<unknown> {
  const settle = guard.observe(request, needs);
  if (response) {
    settleByStatus(response, settle);
    return handle();
  }
  try {
    const result = await handle();
    settle(isObservable(result) ? undefined : true);
    return result;
  } catch (error) {
    const { code } = Object((Object(error) as { error?: unknown }).error ?? error) as { code?: unknown };
    settle(code === GRPC_CODES[401] || code === GRPC_CODES[403] ? false : undefined);
    throw error;
  }
}

/** What holds the call's credentials. */
function carrierOf(context: ExecutionContext): IncomingRequest | GrpcMetadata | undefined {
  if (context.getType() === 'http') return context.switchToHttp().getRequest<IncomingRequest>();
  if (context.getType() !== 'rpc') return undefined;
  // `@GrpcStreamCall` is given grpc-js's own call in place of a message and its metadata.
  const [first, second] = context.getArgs<[{ metadata?: unknown } | null | undefined, unknown]>();
  return [second, first?.metadata].find(isMetadata);
}

function isMetadata(value: unknown): value is GrpcMetadata {
  return typeof (value as Partial<GrpcMetadata> | null | undefined)?.getMap === 'function';
}

function requestOf(metadata: GrpcMetadata): IncomingRequest {
  const entries = Object.entries(metadata.toJSON());
  return { headers: Object.fromEntries(entries.map(([name, values]) => [name, values.join(', ')])) };
}

/** INVALID_ARGUMENT, UNAUTHENTICATED, PERMISSION_DENIED and UNAVAILABLE. */
const GRPC_CODES = { 400: 3, 401: 16, 403: 7, 503: 14 };

/** Throws a `GuardError` as the exception that Nest knows how to answer, and any other error as it is. */
export async function rethrow(error: unknown, context: ExecutionContext): Promise<never> {
  if (!(error instanceof GuardError)) throw error;
  if (context.getType() === 'rpc') {
    // Loaded here, since an application that serves only HTTP need not have it.
    const { RpcException } = await import('@nestjs/microservices');
    const { approval } = error.body;
    const message = `${error.code}: ${error.message}${approval ? ` (${approval.id})` : ''}`;
    throw new RpcException({ code: GRPC_CODES[error.status], message });
  }
  if (context.getType() === 'http') {
    // Express's response and Fastify's reply both have `header`.
    const response = context.switchToHttp().getResponse<HttpResponse>();
    const headers = response.headersSent ? {} : error.headers;
    for (const [name, value] of Object.entries<string>(headers)) response.header(name, value);
  }
  throw new HttpException(error.body, error.status, { cause: error });
}

interface HttpResponse {
  readonly headersSent?: boolean;
  header(name: string, value: string): unknown;
}
