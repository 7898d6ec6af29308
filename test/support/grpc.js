import { fileURLToPath } from 'node:url';
import { Client, credentials, Metadata } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

export const PROTO = fileURLToPath(new URL('../../proto/sayso/v1/sayso.proto', import.meta.url));

/** The service's methods by name, as any client would load them. */
export const METHODS = methodsIn(PROTO, 'sayso.v1.EntitlementService');

/** @returns {Record<string, import('@grpc/proto-loader').MethodDefinition<object, object>>} */
export function methodsIn(file, service) {
  return loadSync(file, { defaults: true, enums: String })[service];
}

/**
 * A node's gRPC API, on a connection of its own. A message that is a buffer goes as it is.
 * @param {{ grpcAddress: string, adminKey?: string }} node
 * @param {{ key?: string, ca?: Buffer, methods?: typeof METHODS, headers?: Record<string, string> }} [options]
 */
export function grpcOf(
  { grpcAddress, adminKey },
  { key = adminKey, ca, methods = METHODS, headers = {} } = {},
) {
  const client = new Client(grpcAddress, ca ? credentials.createSsl(ca) : credentials.createInsecure(), {
    'grpc.use_local_subchannel_pool': 1,
    'grpc.enable_http_proxy': 0,
    'grpc.max_receive_message_length': -1,
    ...(ca && { 'grpc.ssl_target_name_override': 'localhost' }),
  });
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
  if (key) metadata.set('authorization', `Bearer ${key}`);

  function wiringOf(method) {
    const { path, requestSerialize, responseDeserialize } = methods[method];
    const serialize = (message) => (Buffer.isBuffer(message) ? message : requestSerialize(message));
    return [path, serialize, responseDeserialize];
  }

  /** @returns {any} A duplex stream, which `message` opens if the method takes only one. */
  function open(method, message) {
    const stream = client.makeBidiStreamRequest(...wiringOf(method), metadata);
    // A failure reaches whoever reads the stream. This keeps a cancellation from ending the process.
    stream.on('error', () => {});
    if (message) stream.end(message);
    return stream;
  }

  return {
    open,
    /**
     * The first answer of any method. Rejects with a `Refusal`.
     * @returns {Promise<any>}
     */
    call: (method, message = {}) =>
      new Promise((resolve, reject) => {
        const stream = open(method, message).on('error', (error) => reject(refusalOf(error)));
        stream.once('data', (answer) => {
          resolve(answer);
          if (methods[method].responseStream) stream.cancel();
        });
      }),
    close: () => client.close(),
  };
}

/** A failure on either transport, with the status as that transport numbers it. */
export class Refusal extends Error {
  constructor(status, code, detail) {
    super(`${status} ${code}: ${detail}`);
    Object.assign(this, { status, code, detail });
  }
}

export function refusalOf({ code, metadata, details }) {
  return new Refusal(code, metadata.get('sayso-code')[0], details);
}

export function toStruct(object) {
  return { fields: Object.fromEntries(Object.entries(object).map(([key, value]) => [key, toValue(value)])) };
}

function toValue(value) {
  if (value === null) return { nullValue: 0 };
  if (Array.isArray(value)) return { listValue: { values: value.map(toValue) } };
  if (typeof value === 'object') return { structValue: toStruct(value) };
  return { [{ string: 'stringValue', number: 'numberValue', boolean: 'boolValue' }[typeof value]]: value };
}

export function fromStruct({ fields }) {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, fromValue(value)]));
}

function fromValue({ structValue, listValue, stringValue, numberValue, boolValue }) {
  if (structValue) return fromStruct(structValue);
  return listValue?.values.map(fromValue) ?? stringValue ?? numberValue ?? boolValue ?? null;
}
