import { Codec, ENCODINGS, Encoding, usesDictionary } from "./enums.ts";
import { Entry, type IndexedGroup } from "./group-index.ts";
import type { Leaf } from "./schema.ts";

/** Early versions of parquet-mr left the header of a dictionary page out of its chunk's size. */
const UNCOUNTED_HEADER_BYTES = 100;
/** Few pages are compressed by more. */
const USUAL_RATIO = 8;
const LEVEL_ENCODINGS: readonly number[] = [Encoding.rle, Encoding.bitPacked];

/** One leaf's pages in one row group. */
export interface Chunk {
  readonly rows: number;
  readonly start: number;
  readonly end: number;
  /** No page ends after this. */
  readonly reach: number;
  readonly codec: number;
  readonly encodings: readonly number[];
  /** An estimate where the writer does not say. */
  readonly uncompressedBytes: number;
  /** No page is larger once uncompressed. */
  readonly mostPageBytes: number;
  /** What the dictionary page takes in the file, or 0. */
  readonly dictionaryBytes: number;
  /** 0 where the writer does not say. */
  readonly dataPages: number;
  /** No value is stored outside the dictionary. */
  readonly isAllDictionary: boolean;
}

/** How many numbers a chunk is packed into. */
export const PACKED_CHUNK = 11;

/** By their bits. */
const encodingLists = new Map<number, readonly number[]>();

function encodingsIn(bits: number): readonly number[] {
  const encodings = encodingLists.get(bits) ?? ENCODINGS.filter((encoding) => (bits >> encoding) & 1);
  encodingLists.set(bits, encodings);
  return encodings;
}

/** Numbers go to another thread for far less than objects do. */
export function packChunk(chunk: Chunk, to: number[]): void {
  to.push(
    chunk.rows,
    chunk.start,
    chunk.end,
    chunk.reach,
    chunk.codec,
    chunk.encodings.reduce((bits, encoding) => bits | (1 << encoding), 0),
    chunk.uncompressedBytes,
    chunk.mostPageBytes,
    chunk.dictionaryBytes,
    chunk.dataPages,
    Number(chunk.isAllDictionary),
  );
}

export function unpackChunk(from: Float64Array, at: number): Chunk {
  return {
    rows: from[at],
    start: from[at + 1],
    end: from[at + 2],
    reach: from[at + 3],
    codec: from[at + 4],
    encodings: encodingsIn(from[at + 5]),
    uncompressedBytes: from[at + 6],
    mostPageBytes: from[at + 7],
    dictionaryBytes: from[at + 8],
    dataPages: from[at + 9],
    isAllDictionary: from[at + 10] === 1,
  };
}

function startOf(entries: Float64Array, entry: number): number {
  const dataStart = entries[entry + Entry.dataStart];
  const dictionaryStart = entries[entry + Entry.dictionaryStart];
  return dictionaryStart > 0 && dictionaryStart < dataStart ? dictionaryStart : dataStart;
}

/** Whether what the footer says of the leaf fits its row group and the file. */
export function isSound({ rows: groupRows, entries }: IndexedGroup, leaf: Leaf, pagesEnd: number): boolean {
  const entry = leaf.chunk * Entry.length;
  const rows = entries[entry + Entry.rows];
  const end = startOf(entries, entry) + entries[entry + Entry.storedBytes];
  return (
    entries[entry + Entry.dataStart] < end &&
    end <= pagesEnd &&
    entries[entry + Entry.codec] >= 0 &&
    entries[entry + Entry.uncompressedBytes] >= 0 &&
    (leaf.highest.repetition > 0 ? rows >= groupRows : rows === groupRows)
  );
}

export function chunkIn({ entries }: IndexedGroup, leaf: Leaf, pagesEnd: number): Chunk {
  const entry = leaf.chunk * Entry.length;
  const rows = entries[entry + Entry.rows];
  const start = startOf(entries, entry);
  const end = start + entries[entry + Entry.storedBytes];
  const codec = entries[entry + Entry.codec];
  const uncompressedBytes = entries[entry + Entry.uncompressedBytes];
  const dictionaryBytes = entries[entry + Entry.dataStart] - start;
  const encodings = encodingsIn(entries[entry + Entry.encodings]);
  const counted = entries[entry + Entry.hasOnlyIndexes];
  const hasOnlyIndexes = Number.isNaN(counted)
    ? encodings.every((encoding) => usesDictionary(encoding) || LEVEL_ENCODINGS.includes(encoding))
    : counted === 1;
  const isAllNull = entries[entry + Entry.nulls] === rows;
  // JavaScript's writers give the compressed size for both.
  const isSizeKnown = codec === Codec.none || uncompressedBytes !== end - start;
  const plainBytes = rows * (leaf.layout.plainWidth + 1);
  return {
    rows,
    start,
    end,
    reach: Math.min(end + UNCOUNTED_HEADER_BYTES, pagesEnd),
    codec,
    encodings,
    uncompressedBytes: isSizeKnown ? uncompressedBytes : Math.max(USUAL_RATIO * (end - start), plainBytes),
    mostPageBytes: isSizeKnown ? uncompressedBytes : Infinity,
    dictionaryBytes,
    dataPages: entries[entry + Entry.dataPages] || 0,
    isAllDictionary: isAllNull || (dictionaryBytes > 0 && hasOnlyIndexes),
  };
}
