import { DICTIONARY_LIMITS, Dictionary } from "../../../columns/dictionary.ts";
import { installZstd } from "../../../formats/codecs/zstd.ts";
import type { Chunk } from "../../../formats/parquet/chunk.ts";
import { Codec, PhysicalType } from "../../../formats/parquet/enums.ts";
import type { ParquetFile } from "../../../formats/parquet/file.ts";
import type { StoredLeaf } from "../../../formats/parquet/footer.ts";
import {
  readSmallDictionaries,
  SMALL_DICTIONARY_BYTES,
} from "../../../formats/parquet/small-dictionaries.ts";
import { total } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";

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

/** One dictionary for the whole column, if its row groups keep all their values in few and small entries. */
export async function findCodes(
  scope: TaskScope,
  file: ParquetFile,
  column: StoredLeaf,
  groups: readonly number[],
): Promise<Codes | undefined> {
  if (!mayHaveCodes(column, groups)) return undefined;
  const isText = column.type.kind === "string";
  // Entries are numbered as they are met, and renumbered once their order is known.
  const numbers = new Map<string, number>();
  const byGroup: Uint16Array[] = [];
  for (let first = 0; first < groups.length; first += CHUNKS_PER_JOB) {
    const chunks = groups.slice(first, first + CHUNKS_PER_JOB).map(column.chunkOf);
    if (chunks.some(({ codec }) => codec === Codec.zstd)) await installZstd(scope);
    const dictionaries = await scope.run(readSmallDictionaries, { file, chunks, isText });
    if (dictionaries === undefined) return undefined;
    for (const entries of dictionaries) {
      for (const entry of entries) if (!numbers.has(entry)) numbers.set(entry, numbers.size);
      if (numbers.size > DICTIONARY_LIMITS.entries) return undefined;
      byGroup.push(Uint16Array.from(entries, (entry) => numbers.get(entry) ?? 0));
    }
  }

  const distinct = [...numbers.keys()].map((entry) => Buffer.from(entry, "latin1"));
  if (distinct.length === 0 || total(distinct, ({ length }) => length) > DICTIONARY_LIMITS.totalBytes)
    return undefined;
  const dictionary = new Dictionary(distinct);
  const codeOf = distinct.map((entry) => dictionary.entries.indexOf(entry));
  const recoded = byGroup.map((entries) => entries.map((number) => codeOf[number]));
  return { dictionary, byGroup: new Map(groups.map((group, place) => [group, recoded[place]])) };
}
