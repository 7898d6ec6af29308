/** OpenFGA's store file: a model, tuples and tests. */
import { dirname, isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { type Place, propertiesSchema, validate } from '#api';
import type { Model } from './model.js';
import { readModel, readModelFile } from './read-model.js';
import { Excerpt, inFile, linesIn, wholeOf } from './text.js';
import { ANCHOR_OR_ALIAS, type Item, itemsIn, ofFile, yamlItems } from './tuple-files.js';

const listOf = <Each extends z.ZodType>(each: Each): z.ZodType<z.output<Each>[]> =>
  z
    .array(each)
    .nullish()
    .transform((list) => list ?? []);

const names = listOf(z.string());
const label = z.union([z.string(), z.number()]).transform(String).nullish();
const context = propertiesSchema.nullish();
const tupleSources = { tuples: listOf(z.unknown()), tuple_file: z.string().nullish(), tuple_files: names };

const checkSchema = z
  .strictObject({
    ...{ user: z.string().nullish(), users: names, object: z.string().nullish(), objects: names, context },
    assertions: z.record(z.string(), z.boolean()),
  })
  .refine(({ user, users }) => !user === users.length > 0, 'needs exactly one of "user" and "users"')
  .refine(
    ({ object, objects }) => !object === objects.length > 0,
    'needs exactly one of "object" and "objects"',
  );

const testSchema = z.strictObject({
  ...{ name: label, description: label, ...tupleSources },
  check: listOf(checkSchema),
  list_objects: listOf(
    z.strictObject({ user: z.string(), type: z.string(), context, assertions: z.record(z.string(), names) }),
  ),
  list_users: listOf(
    z.strictObject({
      ...{ object: z.string(), context },
      user_filter: z.array(z.strictObject({ type: z.string(), relation: z.string().nullish() })).min(1),
      assertions: z.record(z.string(), z.strictObject({ users: names }).nullish()),
    }),
  ),
});

const storeSchema = z
  .strictObject({
    ...{ name: label, description: label, model: z.string().nullish(), model_file: z.string().nullish() },
    ...{ ...tupleSources, tests: listOf(testSchema) },
  })
  .refine(({ model, model_file }) => Boolean(model) || Boolean(model_file), 'needs "model" or "model_file"');

type TupleSources = Pick<z.infer<typeof storeSchema>, keyof typeof tupleSources>;

/** Reads them anew at each call. */
type Tuples = () => AsyncIterable<Item>;

export interface Test extends Omit<z.infer<typeof testSchema>, keyof TupleSources> {
  readonly tuples: Tuples;
  readonly lineOf: (place: Place) => number;
}

export interface Store {
  readonly model: Model;
  readonly tuples: Tuples;
  readonly tests: readonly Test[];
}

export function readStore(file: string): Promise<Store> {
  return inFile(file, async () => {
    const { lines, block } = await outlineOf(file);
    const yaml = new Excerpt(lines, (line) => (line > block.after ? line + block.length : line));
    const written = yaml.naming(() => validate(storeSchema, yaml.value, 'invalid_request'));
    const beside = (name: string): string => (isAbsolute(name) ? name : join(dirname(file), name));

    async function* tuplesOf(
      { tuples, tuple_file, tuple_files }: TupleSources,
      base: Place,
    ): AsyncGenerator<Item> {
      yield* tuples.map((value, index) => ({ file, number: yaml.lineOf([...base, 'tuples', index]), value }));
      for (const name of tuple_file ? [tuple_file, ...tuple_files] : tuple_files)
        yield* itemsIn(beside(name));
    }

    // Only a literal block keeps the model's lines as the file's.
    const [start, isLiteral] = [yaml.lineOf(['model']), lines.some((line) => /^model:\s*\|/.test(line))];
    return {
      // As in OpenFGA, `model` goes before `model_file`.
      model: written.model
        ? readModel({ file, text: written.model, inFile: (line) => (isLiteral ? start + line : start) })
        : await readModelFile(beside(written.model_file ?? '')),
      async *tuples() {
        if (block.length > 0) yield* ofFile(file, yamlItems(linesOfBlock(file, block)));
        yield* tuplesOf(written, []);
      },
      tests: written.tests.map((test, index) => ({
        ...test,
        tuples: () => tuplesOf(test, ['tests', index]),
        lineOf: (place) => yaml.lineOf(['tests', index, ...place]),
      })),
    };
  });
}

interface Block {
  /** The line before its first. */
  after: number;
  length: number;
}

/** The file's lines without those of its own `tuples`, where `fga store export` puts all that a store has. */
async function outlineOf(file: string): Promise<{ lines: string[]; block: Block }> {
  const lines: string[] = [];
  const block = { after: 0, length: 0 };
  let isWithin = false;
  for await (const [number, line] of linesIn(file)) {
    isWithin &&= /^(\s|#|-\s|-?$)/.test(line);
    if (isWithin && ANCHOR_OR_ALIAS.test(line))
      return { lines: (await wholeOf(file)).split('\n'), block: { after: 0, length: 0 } };
    if (isWithin) block.length++;
    else lines.push(line);
    if (block.after === 0 && /^tuples:(\s+#.*|\s*)$/.test(line)) [isWithin, block.after] = [true, number];
  }
  return { lines, block };
}

async function* linesOfBlock(file: string, { after, length }: Block): AsyncGenerator<[number, string]> {
  for await (const line of linesIn(file)) if (line[0] > after && line[0] <= after + length) yield line;
}
