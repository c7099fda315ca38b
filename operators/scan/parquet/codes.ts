import { DICTIONARY_LIMITS, Dictionary } from "../../../columns/dictionary.ts";
import { installZstd } from "../../../formats/codecs/zstd.ts";
import type { Decoding } from "../../../formats/file-bytes.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import { Codec, PhysicalType } from "../../../formats/parquet/enums.ts";
import { entriesIn, SMALL_DICTIONARY_BYTES } from "../../../formats/parquet/small-dictionaries.ts";
import { decodeFile } from "../../../io/store.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { Pace } from "../../../runtime/turns.ts";
import type { Footer, GroupPlace, StoredLeaf } from "./footer.ts";
import { readSmallDictionaries } from "./planning-jobs.ts";

const CHUNKS_PER_JOB = 64;

interface Codes {
  readonly dictionary: Dictionary;
  /** For each row group, the code of each entry in its own dictionary. */
  readonly byGroup: ReadonlyMap<number, Uint16Array>;
}

function hasSmallDictionary({ isAllDictionary, dictionaryBytes }: Chunk): boolean {
  return isAllDictionary && dictionaryBytes <= SMALL_DICTIONARY_BYTES;
}

function mayHaveCodes({ type, layout, chunkOf }: StoredLeaf, groups: readonly number[]): boolean {
  return (
    (type.kind === "string" || type.kind === "binary") &&
    layout.physicalType === PhysicalType.byteArray &&
    groups.every((group) => hasSmallDictionary(chunkOf(group)))
  );
}

/** A job decodes them even if they are fetched here, since a codec may be loaded only where jobs run. */
async function readDictionaries(
  scope: TaskScope,
  requests: readonly { file: GroupPlace["file"]; chunk: Chunk; isText: boolean }[],
): Promise<(string | false)[]> {
  function* bytesOf({ start, dictionaryBytes }: Chunk): Decoding<Uint8Array> {
    return yield { start, end: start + dictionaryBytes };
  }
  const atHand = requests.map(async ({ file, chunk, isText }) => ({
    from: "local" in file ? file.local : await decodeFile(scope, file.remote, bytesOf(chunk)),
    chunk,
    isText,
  }));
  return scope.run(readSmallDictionaries, await Promise.all(atHand));
}

/** Those that their footers have not kept are read. Unset if one is not small. */
async function dictionariesOf(
  scope: TaskScope,
  column: StoredLeaf,
  places: readonly GroupPlace[],
): Promise<string[] | undefined> {
  const notes = places.map(({ footer, index }) => footer.notesOf(index, column));
  const found = notes.map(({ dictionary }) => dictionary);
  const unknown = found.includes(false) ? [] : [...found.keys()].filter((at) => found[at] === undefined);
  const requests = unknown.map((at) => {
    const { footer, file, index } = places[at];
    return { file, chunk: footer.chunkOf(index, column), isText: column.type.kind === "string" };
  });
  if (requests.some(({ chunk }) => chunk.codec === Codec.zstd)) await installZstd(scope);
  const read = requests.length > 0 ? await readDictionaries(scope, requests) : [];
  for (const [request, dictionary] of read.entries()) {
    const at = unknown[request];
    found[at] = dictionary;
    if (places[at].footer.takeRoom?.(dictionary ? dictionary.length : 0)) notes[at].dictionary = dictionary;
  }
  return found.every((dictionary) => typeof dictionary === "string") ? found : undefined;
}

/**
 * One dictionary for the whole column, if its row groups keep all their values in few and small entries.
 *
 * @param given one that is known to have all of them
 */
export async function findCodes(
  scope: TaskScope,
  { places }: Footer,
  column: StoredLeaf,
  groups: readonly number[],
  given?: Dictionary,
): Promise<Codes | undefined> {
  if (!mayHaveCodes(column, groups)) return undefined;
  const pace = new Pace(scope.signal);
  // Entries are numbered as they are met, and renumbered once their order is known.
  const numbers = new Map<string, number>();
  const byGroup = new Map<number, Uint16Array>();
  const numberOf = (entry: string): number => numbers.get(entry) ?? numbers.set(entry, numbers.size).size - 1;
  for (let first = 0; first < groups.length; first += CHUNKS_PER_JOB) {
    const some = groups.slice(first, first + CHUNKS_PER_JOB);
    const dictionaries = await dictionariesOf(
      scope,
      column,
      some.map((group) => places[group]),
    );
    if (dictionaries === undefined) return undefined;
    const numbered = new Map<string, Uint16Array>();
    for (const [at, dictionary] of dictionaries.entries()) {
      const entries = numbered.get(dictionary) ?? new Uint16Array(entriesIn(dictionary).map(numberOf));
      if (numbers.size > DICTIONARY_LIMITS.entries) return undefined;
      numbered.set(dictionary, entries);
      byGroup.set(some[at], entries);
    }
    await pace.giveTurnIfOwed();
  }

  const dictionary = given ?? Dictionary.ofEntries(numbers.keys());
  if (dictionary === undefined) return undefined;
  const codeOf = new Uint16Array(numbers.size);
  for (const [code, entry] of dictionary.latin1Entries.entries()) {
    const number = numbers.get(entry);
    if (number !== undefined) codeOf[number] = code;
  }
  for (const entries of new Set(byGroup.values()))
    for (let at = 0; at < entries.length; at++) entries[at] = codeOf[entries[at]];
  return { dictionary, byGroup };
}
