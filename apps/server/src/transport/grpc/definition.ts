import { fileURLToPath } from 'node:url';
import { loadSync, type PackageDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import protobuf from 'protobufjs';
import { Incoming } from './incoming.js';
import { fromStruct } from './struct.js';

const PROTO = fileURLToPath(new URL('../../../../../proto/sayso/v1/sayso.proto', import.meta.url));
export const PACKAGE = 'sayso.v1';
export const SERVICE = 'EntitlementService';
export const FULL_SERVICE = `${PACKAGE}.${SERVICE}`;

/** The package, with methods that hand each request to their handler as an `Incoming`, in which a Struct is plain JSON. */
export function loadDefinition(): PackageDefinition {
  const definition = loadSync(PROTO);
  const methods = definition[FULL_SERVICE] as ServiceDefinition;
  const root = protobuf.loadSync(PROTO);
  root.lookupType('google.protobuf.Struct').setup().toObject = fromStruct;
  const service = root.lookupService(FULL_SERVICE);
  for (const { name, requestType } of service.methodsArray) {
    const type = service.lookupType(requestType);
    Object.assign(methods[name] as object, {
      requestDeserialize: (bytes: Buffer) => new Incoming(type, bytes),
    });
  }
  return definition;
}
