import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf } from '#api';
import type { Mapper } from '#engine';
import { labelOf, type Settings } from '#settings';

export async function mapperOf({ kafkaMapper: file }: Settings): Promise<Mapper | undefined> {
  if (file === undefined) return undefined;
  try {
    const { default: mapper } = (await import(pathToFileURL(resolve(file)).href)) as { default?: unknown };
    if (typeof mapper !== 'function') throw new Error('its default export is not a function');
    return mapper as Mapper;
  } catch (cause) {
    throw new Error(`${labelOf('kafkaMapper')} cannot be loaded: ${messageOf(cause)}`, { cause });
  }
}
