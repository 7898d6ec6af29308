/** Imports a store file: its model as the policy, and its tuples as events. */
import { isDeepStrictEqual } from 'node:util';
import { type PolicyDocument, quote } from '#api';
import { policyAsYaml } from '#core';
import type { Transport } from '#client/http';
import { counted, note } from '../output.js';
import { backfilled, type BackfillFlags, POLICY_KEPT, policyIn } from '../transfer/backfill.js';
import { batchesOf } from '../transfer/batches.js';
import { Importer, type Tally } from '../transfer/importer.js';
import type { Line } from '../transfer/line.js';
import { Progress } from '../transfer/progress.js';
import { type Model, partsOf, relationsOf } from './model.js';
import { verbOf } from './names.js';
import { policyOf } from './policy.js';
import { readModelFile } from './read-model.js';
import { readStore } from './store-file.js';
import { eventsOf } from './tuples.js';

/** A link that points nowhere. */
const UNFINISHED = 'import-is-finished';

export interface Translation {
  readonly file: string;
  readonly model: Model;
  readonly policy: PolicyDocument;
  readonly yaml: string;
  readonly tuples: number;
  /** Reads the tuples again. */
  readonly events: () => AsyncIterable<Line> | Line[];
}

/** Goes through every tuple, so that a bad one is found before any is sent. `file` may also be a model alone. */
export async function translate(file: string): Promise<Translation> {
  const { model, tuples: items } = /\.(fga|mod)$/i.test(file)
    ? { model: await readModelFile(file), tuples: undefined }
    : await readStore(file);
  const policy = policyOf(model);
  const events: Translation['events'] = () => (items ? eventsOf(items(), model) : []);
  const progress = new Progress();
  let tuples = 0;
  try {
    for await (const { event } of events())
      if (event.type !== 'resource.upserted') progress.show(`checked ${counted(++tuples, 'tuple')}…`);
  } finally {
    progress.finish();
  }
  return { file, model, policy, yaml: policyAsYaml(policy), tuples, events };
}

export async function send(
  translation: Translation,
  flags: BackfillFlags,
  transport: Transport,
): Promise<Tally> {
  const { file, model, policy, events } = translation;
  const interim = interimOf(policy, model);
  const stored = (await policyIn(transport)) as PolicyDocument | undefined;
  const isSame = isDeepStrictEqual(stored, policy);
  const replaces = !isSame && (!stored || flags.revive === true || isDeepStrictEqual(stored, interim));
  if (stored && !isSame && !replaces) {
    refuseUnfit(stored, policy);
    note(`warning: ${POLICY_KEPT}`);
  }
  const applying = (data: PolicyDocument): Line => ({
    file,
    number: 0,
    text: '',
    event: { type: 'policy.applied', data },
  });
  async function* lines(): AsyncGenerator<Line> {
    if (replaces) yield applying(interim ?? policy);
    yield* backfilled(events(), flags, transport);
    if (isSame ? translation.tuples === 0 : replaces && interim) yield applying(policy);
  }
  const tally = await new Importer(transport).run(batchesOf(lines()));
  return { ...tally, policies: Math.min(tally.policies, 1) };
}

/**
 * With only some of the tuples, an exclusion would let in those whose exclusion is yet to come. So until the last one
 * is in, its verb is denied to all. Undefined if the model has no exclusion.
 */
function interimOf(policy: PolicyDocument, model: Model): PolicyDocument | undefined {
  const closed = relationsOf(model)
    .filter(({ rewrite }) => partsOf(rewrite).some(({ difference }) => difference))
    .map(verbOf)
    .map((verb) => [verb, `${UNFINISHED} and (${policy.rules?.[verb]})`] as const);
  if (closed.length === 0) return undefined;
  return {
    ...policy,
    links: [...(policy.links ?? []), UNFINISHED],
    rules: { ...policy.rules, ...Object.fromEntries(closed) },
  };
}

/** A policy that was edited since an earlier import still takes the tuples. Any other would fail halfway. */
function refuseUnfit(stored: PolicyDocument, translated: PolicyDocument): void {
  const namesIn = ({ roles, links = [], conditions = {} }: PolicyDocument): string[] => [
    ...Object.keys(roles),
    ...links,
    ...Object.keys(conditions),
  ];
  const known = new Set(namesIn(stored));
  const missing = namesIn(translated).find((name) => !known.has(name));
  if (missing === undefined) return;
  const advice = 'To replace it, pass --revive; to merge the two, start from what --dry-run prints';
  throw new Error(`the store has another policy, without ${quote(missing)}. ${advice}. Nothing was applied.`);
}
