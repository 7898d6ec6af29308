import {
  formatMilliseconds,
  type HistoryAnswer,
  type HistoryItem,
  type HistoryQuery,
  historyQuerySchema,
  validate,
} from '#api';
import {
  type ApiKey,
  groupKey,
  isResourceKey,
  principalKey,
  readEach,
  type Reader,
  type RecordKey,
  requireWithin,
  resourceKey,
  type Tenant,
  tenantOf,
} from '#core';
import type { Entry, Part, Past, Position } from '../ports/past.js';
import { Reads, type Scan } from '../read/reads.js';
import { subjectsOf } from '../store/journal.js';
import { Subtree } from './subtree.js';
import { lineageOf, TenantChanges } from '../past/tenant-changes.js';

/** After this many, a page ends with what it has found, and a cursor. */
const ENTRIES_PER_PAGE = 50_000;
/** What a part costs to read, besides its entries. */
const ENTRIES_PER_PART = 5;
const REVISIONS_AT_A_TIME = 500;
const PAST_ALL_ENTRIES = 999_999_999;

export function itemOf({ revision, time }: Part, entry: Entry): HistoryItem {
  return { revision: String(revision), committedAt: formatMilliseconds(time), ...entry };
}

/** Who changed what. */
export class History {
  constructor(private readonly reads: Reads) {}

  /** Newest first. */
  async page(caller: ApiKey, input: unknown): Promise<HistoryAnswer> {
    const query = validate(historyQuerySchema, input, 'invalid_request');
    const consistency = this.reads.consistencyOf({ waitForFeed: false });
    const { value } = await this.reads.scan(caller, consistency, async (scan) => {
      await scan.view.read((world) => requireWithin(world, caller, { under: query.under }));
      return pageOf(scan, query, tenantOf(caller));
    });
    return value;
  }
}

async function pageOf(
  { session: { past }, view, moments }: Scan,
  query: HistoryQuery,
  tenant: Tenant | undefined,
): Promise<HistoryAnswer> {
  const { limit, under } = query;
  const { time: earliest } = await moments.earliest();
  const since = Math.max(query.since ?? 0, earliest);
  const subtree = under === undefined ? undefined : new Subtree(past, resourceKey(under));
  const keys = narrowestOf(query) ?? (await subtree?.resources(view.pause));
  const page = { items: [] as HistoryItem[], earliest: formatMilliseconds(earliest) };

  let [end, examined] = [await endOf(past, query, moments.present.revision), 0];
  for await (const all of partsBefore(past, end, keys)) {
    await view.pause();
    const parts = tenant ? await asShownTo(tenant, view, past, all) : all;
    const entries = parts
      .flatMap((part) => part.entries)
      .filter((entry) => entry !== UNSHOWN && passes(entry, query));
    const isWithin = await subtree?.testFor(entries.flatMap(subjectsOf).filter(isResourceKey));
    const wanted = new Set(
      entries.filter((entry) => !isWithin || subjectsOf(entry).filter(isResourceKey).some(isWithin)),
    );
    for (const part of parts) {
      if (part.time < since) return page;
      for (const [index, entry] of [...part.entries.entries()].reverse()) {
        const position = { revision: part.revision, entry: part.entry + index };
        if (position.revision === end.revision && position.entry >= end.entry) continue;
        if (wanted.has(entry) && page.items.length === limit) return { ...page, cursor: cursorOf(end) };
        if (wanted.has(entry)) page.items.push(itemOf(part, entry));
        end = position;
      }
      end = part;
      examined += part.entries.length + ENTRIES_PER_PART;
    }
    if (examined >= ENTRIES_PER_PAGE) return { ...page, cursor: cursorOf(end) };
  }
  return page;
}

/** Keeps the place of an entry that a tenant may not see. */
const UNSHOWN: Entry = { type: '', data: {} };

/** Which key, topic or source brought a change is the operator's business. */
async function asShownTo(tenant: Tenant, view: Reader, past: Past, parts: Part[]): Promise<Part[]> {
  const changes = new TenantChanges(
    tenant,
    await lineageOf(
      past,
      parts.flatMap(({ entries }) => entries),
    ),
  );
  return readEach(view, parts, (world, part) => {
    const shown = part.entries.map(({ type, data, time, by, reason }) =>
      changes.shown(world, { type, data, time, by, reason }, part.revision),
    );
    return [{ ...part, entries: shown.map((entry) => entry ?? UNSHOWN) }];
  });
}

const cursorOf = ({ revision, entry }: Position): string => `${revision}.${entry}`;

async function endOf(past: Past, { cursor, until }: HistoryQuery, latest: number): Promise<Position> {
  const last = until === undefined ? latest : ((await past.commitAt('time', until - 1))?.revision ?? -1);
  const [revision = Infinity, entry = 0] = cursor?.split('.').map(Number) ?? [];
  return revision <= last ? { revision, entry } : { revision: last, entry: PAST_ALL_ENTRIES };
}

function narrowestOf({ principal, group, by }: HistoryQuery): RecordKey[] | undefined {
  const person = principal ?? by;
  if (person !== undefined) return [principalKey(person)];
  return group === undefined ? undefined : [groupKey(group)];
}

function passes(entry: Entry, { principal, group, by, key, type }: HistoryQuery): boolean {
  return (
    (by === undefined || by === entry.by) &&
    (key === undefined || key === entry.key) &&
    (type === undefined || type === entry.type) &&
    (principal === undefined || subjectsOf(entry).includes(principalKey(principal))) &&
    (group === undefined || subjectsOf(entry).includes(groupKey(group)))
  );
}

/** With `keys`, only of the revisions that may be about one of them. */
async function* partsBefore(
  past: Past,
  end: Position,
  keys: readonly RecordKey[] | undefined,
): AsyncGenerator<Part[]> {
  for (let last = end.revision; ;) {
    const among = keys && (await past.revisionsAbout(keys, last, REVISIONS_AT_A_TIME));
    for (let parts; (parts = await past.partsBefore(end, among)).length > 0; end = parts.at(-1) as Part)
      yield parts;
    if (!among || among.length < REVISIONS_AT_A_TIME) return;
    last = (among.at(-1) as number) - 1;
  }
}
