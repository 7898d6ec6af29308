/** The three forms of a model: the DSL, JSON, and the modules that an `fga.mod` lists. */
import { dirname, join } from 'node:path';
import { errors, transformer, validator } from '@openfga/syntax-transformer';
import { isJsonObject, type Place, validate } from '#api';
import { documentSchema, type Model, type ModelDocument, modelOf, type Part } from './model.js';
import { spell } from './names.js';
import { Excerpt, FileError, inFile, wholeOf } from './text.js';

export interface Source {
  readonly file: string;
  readonly text: string;
  /** The file's line for one of the text's, both from 1. */
  readonly inFile: (line: number) => number;
}

/** What the parser says of one fault. Its lines count from 0. */
interface Fault {
  readonly msg?: string;
  readonly message: string;
  readonly file?: string;
  readonly line?: { readonly start: number };
  readonly metadata?: Part;
}

const SHOWN_FAULTS = 3;

const sourceOf = (file: string): Promise<Source> =>
  inFile(file, async () => ({ file, text: await wholeOf(file), inFile: (line) => line }));

const placeIn = ({ file, inFile }: Source, line: number): string => `${file}: line ${inFile(line)}`;

export async function readModelFile(file: string): Promise<Model> {
  const source = await sourceOf(file);
  return /\.mod$/i.test(file) ? readModules(source) : readModel(source);
}

export function readModel(source: Source): Model {
  if (source.text.trimStart().startsWith('{')) return readJson(source);
  const locate = ({ line }: Fault): string => placeIn(source, (line?.start ?? 0) + 1);
  const parsed: unknown = parsing(locate, () => transformer.transformDSLToJSONObject(source.text));
  check(parsed as ModelDocument, locate, source.text);
  return modelOf(parsed as ModelDocument, (part) => placeInDsl([source], part));
}

function readJson(source: Source): Model {
  let [json, document]: [Excerpt?, ModelDocument?] = [];
  let base: Place = [];
  try {
    json = new Excerpt(source.text.split('\n'), source.inFile);
    const { value } = json;
    // The API's answer has the model inside it.
    const inner = isJsonObject(value) ? value.authorization_model : undefined;
    if (inner) base = ['authorization_model'];
    document = json.naming(() => validate(documentSchema, inner ?? value, 'invalid_request', base));
  } catch (cause) {
    throw FileError.of(source.file, cause);
  }
  const placeOf = ({ type, relation = '', condition }: Part): string => {
    const index = document.type_definitions.findIndex((each) => each.type === type);
    const place =
      index < 0 ? ['conditions', condition ?? ''] : ['type_definitions', index, 'relations', relation];
    return `${source.file}: line ${json.lineOf([...base, ...place])}`;
  };
  check(document, ({ metadata }) => placeOf(metadata ?? {}));
  return modelOf(document, placeOf);
}

async function readModules(list: Source): Promise<Model> {
  const modules = new Map<string, Source>();
  const locate = ({ file, line }: Fault): string =>
    placeIn(modules.get(file ?? '') ?? list, (line?.start ?? 0) + 1);
  const { schema, contents } = parsing(locate, () => transformer.transformModFileToJSON(list.text));
  for (const { value: name } of contents.value) {
    const source = await sourceOf(join(dirname(list.file), name));
    if (!/^\s*module\s/m.test(source.text))
      throw new FileError(`${placeIn(source, 1)}: a file of an fga.mod starts with "module" and a name`);
    modules.set(name, source);
  }
  const files = [...modules].map(([name, { text }]) => ({ name, contents: text }));
  const parsed: unknown = parsing(locate, () => transformer.transformModuleFilesToModel(files, schema.value));
  return modelOf(parsed as ModelDocument, (part) => placeInDsl([...modules.values()], part));
}

function parsing<Result>(locate: (fault: Fault) => string, parse: () => Result): Result {
  try {
    return parse();
  } catch (cause) {
    const faults = (cause instanceof errors.BaseMultiError ? cause.errors : [cause]) as Fault[];
    const lines = faults
      .slice(0, SHOWN_FAULTS)
      .map((fault) => `${locate(fault)}: ${(fault.msg ?? fault.message).replace(/[.:]?(\n[^]*)?$/, '')}`);
    throw new FileError(lines.join('; '), { cause });
  }
}

/**
 * The validator gets the model without its conditions. It crashes where a tupleset has one, and refuses one that is
 * unused, though OpenFGA's server takes both. The translation finds any that is not defined.
 */
function check(document: ModelDocument, locate: (fault: Fault) => string, dsl?: string): void {
  const bare = structuredClone({ ...document, conditions: {} });
  for (const relation of bare.type_definitions.flatMap(({ metadata }) =>
    Object.values(metadata?.relations ?? {}),
  )) {
    const kinds = relation.directly_related_user_types?.map((kind) => ({ ...kind, condition: undefined }));
    relation.directly_related_user_types = [...new Map(kinds?.map((kind) => [spell(kind), kind])).values()];
  }
  parsing(locate, () => validator.validateJSON(bare, {}, dsl));
}

/** The parser keeps no positions. */
function placeInDsl(sources: readonly Source[], { type, relation, condition }: Part): string {
  for (const source of sources) {
    let current: string | undefined;
    for (const [index, line] of source.text.split('\n').entries()) {
      const [, keyword, name] = /^\s*(?:extend\s+)?(type|define|condition)\s+([^\s:(]+)/.exec(line) ?? [];
      if (keyword === 'type') current = name;
      const isIt =
        keyword === 'define'
          ? current === type && name === relation
          : keyword === 'condition' && name === condition;
      if (isIt) return placeIn(source, index + 1);
    }
  }
  return sources[0]?.file ?? '';
}
