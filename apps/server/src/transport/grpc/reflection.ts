import { readFileSync } from 'node:fs';
import type { PackageDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import protobuf from 'protobufjs';

/** Built by buf. The proto loader's own descriptors lack imports and misname maps, so Go tools reject them. */
const DESCRIPTORS = new URL('../../../../../proto/descriptors.binpb', import.meta.url);

export function loadReflection(): ReflectionService {
  const set = protobuf.Reader.create(readFileSync(DESCRIPTORS));
  const fileDescriptorProtos: Uint8Array[] = [];
  while (set.pos < set.len) {
    set.uint32(); // The tag of `file`, the only field of a FileDescriptorSet.
    fileDescriptorProtos.push(set.bytes());
  }
  return new ReflectionService({ all: { fileDescriptorProtos } } as unknown as PackageDefinition);
}
