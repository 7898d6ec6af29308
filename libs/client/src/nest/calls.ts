/** What differs between HTTP and gRPC, and what is known of each call in progress. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { type ExecutionContext, HttpException } from '@nestjs/common';
import { isObservable } from 'rxjs';
import type { VerifiedCaller } from '../guard/caller.js';
import { GuardError } from '../guard/guard-error.js';
import type { Guard } from '../guard/guard.js';
import type { IncomingRequest } from '../guard/headers.js';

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

const calls = new WeakMap<object, Call>();

/** A handler gets only the arguments that it asks for, so its call reaches its check this way. */
export const currentCall = new AsyncLocalStorage<Call | undefined>();

export function callOf(context: ExecutionContext): Call | undefined {
  const carrier = carrierOf(context);
  return carrier && calls.get(carrier);
}

export async function authenticate(guard: Guard, context: ExecutionContext): Promise<void> {
  const carrier = carrierOf(context);
  if (!carrier) throw new GuardError('unauthenticated', 'only HTTP and gRPC calls can be authenticated');
  if (calls.has(carrier)) return;
  const caller = await guard.authenticate(isMetadata(carrier) ? requestOf(carrier) : carrier);
  const first: unknown = context.getArgByIndex(0);
  const isClientStream = isMetadata(carrier) && (isObservable(first) || carrier !== context.getArgByIndex(1));
  calls.set(carrier, { guard, caller, isClientStream, isAllowed: false });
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
    throw new RpcException({ code: GRPC_CODES[error.status], message: `${error.code}: ${error.message}` });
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
