/**
 * LangChain makes a message of a tool's value in one of two ways, and does not tell the tool which: it takes the
 * value whole, or as a pair of content and artifact. Either way, it takes an array for content blocks if no item
 * lacks a `type`. What is made here comes out right in both.
 */
import { isObject } from '../json.js';
import type { Denied } from './denied.js';

const BLOCK_TYPES = [
  'text',
  'text-plain',
  'image',
  'image_url',
  'audio',
  'input_audio',
  'video',
  'file',
  'document',
];
const PAYLOADS = ['text', 'data', 'url', 'fileId', 'file', 'image_url', 'input_audio', 'source'];
const OTHER_FIELDS = [
  'type',
  'id',
  'mimeType',
  'mime_type',
  'source_type',
  'metadata',
  'annotations',
  'cache_control',
];

export const deniedMessage = (denied: Denied): unknown => pairOr(denied, [JSON.stringify(denied), undefined]);

export function resultMessage(result: unknown): unknown {
  if (!Array.isArray(result)) return result;
  const [first, second] = result as unknown[];
  if (result.length !== 2) return passesForBlocks(result) ? JSON.stringify(result) : result;
  return passesForBlocks(result) || passesForBlocks(first)
    ? pairOr(result, [JSON.stringify(first), second])
    : result;
}

/** Taken whole, the pair is written as JSON, since its first item is no block. */
function pairOr(whole: unknown, pair: [content: string, artifact: unknown]): unknown {
  return Object.assign(pair, { toJSON: () => whole });
}

function passesForBlocks(value: unknown): boolean {
  if (!Array.isArray(value) || !value.every((item) => isObject(item) && 'type' in item)) return false;
  return value.length === 0 || !value.every(isBlock);
}

function isBlock(item: { type: unknown }): boolean {
  const fields = Object.keys(item);
  return (
    BLOCK_TYPES.includes(item.type as string) &&
    fields.some((field) => PAYLOADS.includes(field)) &&
    fields.every((field) => PAYLOADS.includes(field) || OTHER_FIELDS.includes(field))
  );
}
