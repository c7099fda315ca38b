// The index of a footer's column chunks, made in one pass.
//
// A footer has an entry for each leaf of each row group, so it grows with the file and lies outside the pool. As
// objects an entry takes over a kilobyte. Here it is eleven numbers, and its statistics stay as they are stored.

import {
  COLUMN_CHUNK,
  COLUMN_METADATA,
  Codec,
  codecName,
  ENCODINGS,
  Encoding,
  encodingName,
  PAGE_COUNT,
  PageType,
  ROW_GROUP,
  STATISTICS,
  usesDictionary,
} from "./metadata.ts";
import type { Leaf } from "./schema.ts";
import { END, fieldUses, type ThriftCursor } from "./thrift.ts";

/** Where an entry has each of its numbers. One that the footer leaves out is NaN. */
export const Entry = {
  rows: 0,
  dataStart: 1,
  dictionaryStart: 2,
  storedBytes: 3,
  uncompressedBytes: 4,
  codec: 5,
  /** A bit for each. */
  encodings: 6,
  /** 1 if all data pages hold indexes into the dictionary, or 0, where the writer counts its pages. */
  hasOnlyIndexes: 7,
  dataPages: 8,
  nulls: 9,
  /** Their place in the footer. */
  statistics: 10,
  length: 11,
} as const;

/** What is noted after an entry while it is read: why its leaf may be unreadable, and the latest of its counts of pages. */
const Note = {
  isEncrypted: 11,
  isElsewhere: 12,
  hasOddEncoding: 13,
  oddEncoding: 14,
  pageType: 15,
  pageEncoding: 16,
  pages: 17,
  end: 18,
} as const;

const CODECS: readonly number[] = Object.values(Codec);

export interface IndexedGroup {
  readonly rows: number;
  /** One after another, for each leaf. */
  readonly entries: Float64Array;
  /** Why a leaf cannot be read, for those that cannot. */
  readonly unsupported: ReadonlyMap<number, string> | undefined;
}

function readEncoding(cursor: ThriftCursor, entry: number[]): void {
  const encoding = cursor.count();
  if (ENCODINGS.includes(encoding)) entry[Entry.encodings] |= 1 << encoding;
  else if (!entry[Note.hasOddEncoding]) [entry[Note.hasOddEncoding], entry[Note.oddEncoding]] = [1, encoding];
}

const PAGE_COUNT_USES = fieldUses({
  [PAGE_COUNT.type]: Note.pageType,
  [PAGE_COUNT.encoding]: Note.pageEncoding,
  [PAGE_COUNT.count]: Note.pages,
});

function readPageCount(cursor: ThriftCursor, entry: number[]): void {
  cursor.readFields(PAGE_COUNT_USES, entry.fill(Number.NaN, Note.pageType));
  if (entry[Note.pageType] === PageType.dictionary) return;
  entry[Entry.hasOnlyIndexes] = Number(
    entry[Entry.hasOnlyIndexes] !== 0 && usesDictionary(entry[Note.pageEncoding]),
  );
  entry[Entry.dataPages] = (entry[Entry.dataPages] || 0) + entry[Note.pages];
}

const STATISTICS_USES = fieldUses({ [STATISTICS.nulls]: Entry.nulls });

const METADATA_USES = fieldUses({
  [COLUMN_METADATA.codec]: Entry.codec,
  [COLUMN_METADATA.count]: Entry.rows,
  [COLUMN_METADATA.uncompressedBytes]: Entry.uncompressedBytes,
  [COLUMN_METADATA.storedBytes]: Entry.storedBytes,
  [COLUMN_METADATA.dataStart]: Entry.dataStart,
  [COLUMN_METADATA.dictionaryStart]: Entry.dictionaryStart,
  [COLUMN_METADATA.encodings]: (cursor, entry) => cursor.forEachElement(readEncoding, entry),
  [COLUMN_METADATA.pageCounts]: (cursor, entry) => cursor.forEachElement(readPageCount, entry),
  [COLUMN_METADATA.statistics](cursor, entry) {
    if (cursor.isAtStruct) entry[Entry.statistics] = cursor.offset;
    cursor.readFields(STATISTICS_USES, entry);
  },
});

const CHUNK_USES = fieldUses({
  [COLUMN_CHUNK.metadata]: (cursor, entry) => cursor.readFields(METADATA_USES, entry),
  [COLUMN_CHUNK.filePath](cursor, entry) {
    const path = cursor.value();
    entry[Note.isElsewhere] = Number(path instanceof Uint8Array && path.length > 0);
  },
  [COLUMN_CHUNK.encryption](cursor, entry) {
    cursor.skip();
    entry[Note.isEncrypted] = 1;
  },
});

function whyUnsupported(entry: readonly number[]): string | undefined {
  const codec = entry[Entry.codec];
  if (entry[Note.isEncrypted]) return "it is encrypted";
  if (entry[Note.isElsewhere]) return "its pages are in another file";
  if (entry[Note.hasOddEncoding]) return `it has the encoding ${encodingName(entry[Note.oddEncoding])}`;
  return codec >= 0 && !CODECS.includes(codec) ? `it is compressed with ${codecName(codec)}` : undefined;
}

/** The cursor stands before a row group. Leaves beyond `mostLeaves` are passed over. */
export function indexGroup(cursor: ThriftCursor, mostLeaves: number): IndexedGroup {
  const entry = new Array<number>(Note.end);
  const entries: number[] = [];
  let unsupported: Map<number, string> | undefined;
  let rows = Number.NaN;
  for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
    if (field === ROW_GROUP.rows) rows = cursor.count();
    else if (field !== ROW_GROUP.chunks) cursor.skip();
    else {
      for (const leaf of cursor.elements()) {
        cursor.readFields(CHUNK_USES, entry.fill(Number.NaN));
        if (leaf >= mostLeaves) continue;
        entries.push(...entry.slice(0, Entry.length));
        const reason = whyUnsupported(entry);
        if (reason) unsupported = (unsupported ?? new Map()).set(leaf, reason);
      }
    }
  }
  return { rows, entries: new Float64Array(entries), unsupported };
}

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
