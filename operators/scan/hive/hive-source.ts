import { isDeepStrictEqual } from "node:util";
import type { DataType, Metadata } from "../../../columns/types.ts";
import { keyFoldersOf } from "../../../formats/hive/folder-names.ts";
import { type RecordedKey, recordedKeys } from "../../../formats/hive/recorded-keys.ts";
import type { ReadableStore } from "../../../io/store.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { GivenTypes, InputFiles, Source, SourceColumn, SourceMemo, SourceOpener } from "../source.ts";
import { typeKey, whyKeyIsText } from "./key-types.ts";
import { type KeyColumn, keyedSource } from "./keyed-source.ts";
import type { OwnColumns } from "./own-columns.ts";

/** Files of one format, some of them in `key=value` folders. */
export interface HiveFiles {
  readonly store: ReadableStore;
  readonly paths: readonly string[];
  readonly types: GivenTypes;
  load(files: InputFiles, types: GivenTypes): Promise<SourceOpener>;
  /** Unset for a format whose files declare their types, and are watched as they are opened. */
  readonly ownColumns: OwnColumns | undefined;
  /** What `dateFormat` says of a key, in a format that has that option. */
  readonly dateStyleOf: ((key: string) => number | undefined) | undefined;
}

interface Key {
  readonly name: string;
  /** By path. */
  readonly spellings: Map<string, string>;
}

/** What one file says of the keys, each by its folded name. */
interface FileKeys {
  readonly own: ReadonlySet<string>;
  readonly recorded: readonly RecordedKey[];
}

const fold = (name: string): string => name.toLowerCase();

/** By their folded names. Of a key that a path has twice, the inner folder counts. */
function keysIn(paths: readonly string[]): Map<string, Key> {
  const keys = new Map<string, Key>();
  for (const path of paths) {
    for (const { name, spelling } of keyFoldersOf(path)) {
      const key = keys.get(fold(name)) ?? { name, spellings: new Map() };
      keys.set(fold(name), key);
      key.spellings.set(path, spelling);
    }
  }
  return keys;
}

function columnFor({ name }: Key, columns: readonly SourceColumn[]): SourceColumn | undefined {
  return (
    columns.find((column) => column.name === name) ??
    columns.find((column) => fold(column.name) === fold(name))
  );
}

/** One opening of the files. It learns what each says of the keys. */
class HiveReader {
  readonly #files: HiveFiles;
  readonly #scope: TaskScope;
  readonly #keys: ReadonlyMap<string, Key>;
  readonly #byFile = new Map<string, FileKeys>();

  constructor(files: HiveFiles, scope: TaskScope) {
    this.#files = files;
    this.#scope = scope;
    this.#keys = keysIn(files.paths);
  }

  async open(memo: SourceMemo): Promise<Source> {
    // A reader refuses a type for a column that it lacks, and only opening it shows which keys it has.
    const given = [...this.#files.types];
    const types = new Map(given.filter(([name]) => !this.#keys.has(fold(name))));
    const isTrial = types.size < given.length;
    const first = await this.#openAll(types, isTrial ? {} : memo);
    const { ownColumns, store, paths } = this.#files;
    if (ownColumns && first.columns.some(({ name }) => this.#keys.has(fold(name))))
      for (const [path, names] of await ownColumns(this.#scope, { store, paths })) this.#note(path, names);

    const keys: KeyColumn[] = [];
    const retyped = new Map<string, DataType>();
    for (const key of this.#keys.values()) {
      const own = columnFor(key, first.columns);
      const givenType = given.find(([name]) => fold(name) === fold(key.name))?.[1];
      const column = this.#columnOf(key, own, givenType);
      if (column) keys.push(column);
      const type = column?.type ?? givenType;
      if (own && type && (givenType || !isDeepStrictEqual(own, { name: own.name, type })))
        retyped.set(own.name, type);
    }
    const files =
      isTrial || retyped.size > 0 ? await this.#openAll(new Map([...types, ...retyped]), memo) : first;
    return keys.length === 0 ? files : keyedSource(files, keys, paths);
  }

  async #openAll(types: GivenTypes, memo: SourceMemo): Promise<Source> {
    const { load, store, paths } = this.#files;
    const keys = [...this.#keys.keys()];
    const watch: InputFiles["watch"] = (path, { columns, metadata }) => {
      if (!this.#byFile.has(path))
        this.#note(
          path,
          columns.map(({ name }) => name),
          metadata,
        );
    };
    return (await load({ store, paths, keys, watch }, types)).open(this.#scope, memo);
  }

  #note(path: string, names: readonly string[], metadata?: Metadata): void {
    const own = new Set(names.map(fold).filter((name) => this.#keys.has(name)));
    this.#byFile.set(path, { own, recorded: recordedKeys(metadata) });
  }

  /** Unset if every file that has the key in its path has it as a column too. */
  #columnOf(key: Key, own: SourceColumn | undefined, given: DataType | undefined): KeyColumn | undefined {
    const folded = fold(key.name);
    // An empty file of text is not noted, and has no say in the type.
    const takesKey = (path: string): boolean =>
      own === undefined || this.#byFile.get(path)?.own.has(folded) === false;
    const spellings = new Map([...key.spellings].filter(([path]) => takesKey(path)));
    if (spellings.size === 0) return undefined;

    const recorded = [...spellings.keys()].flatMap(
      (path) => this.#byFile.get(path)?.recorded.find(({ name }) => fold(name) === folded) ?? [],
    );
    const name = own?.name ?? key.name;
    const known = [...(own && "type" in own ? [own] : []), ...recorded].map(({ type }) => type);
    const evidence = {
      name,
      spellings,
      given,
      dateStyle: this.#files.dateStyleOf?.(name),
      known,
      areDeclared: this.#files.ownColumns === undefined,
    };
    const typed = typeKey(evidence);
    const isInferredText = typed.type.kind === "string" && given === undefined && known.length === 0;
    const whyText = (): string | undefined => (isInferredText ? whyKeyIsText(evidence) : undefined);
    return { name, spellings, place: recorded.at(0)?.place, whyText, ...typed };
  }
}

/** The files as one table, in which the `key=value` folders of their paths are columns. */
export function openHiveFiles(files: HiveFiles, scope: TaskScope, memo: SourceMemo): Promise<Source> {
  return new HiveReader(files, scope).open(memo);
}
