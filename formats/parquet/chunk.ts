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
import { END, type ThriftCursor } from "./thrift.ts";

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

/** Where in an entry those fields of a chunk's metadata go that are plain numbers. */
const PLACES: Readonly<Record<number, number | undefined>> = {
  [COLUMN_METADATA.codec]: Entry.codec,
  [COLUMN_METADATA.count]: Entry.rows,
  [COLUMN_METADATA.uncompressedBytes]: Entry.uncompressedBytes,
  [COLUMN_METADATA.storedBytes]: Entry.storedBytes,
  [COLUMN_METADATA.dataStart]: Entry.dataStart,
  [COLUMN_METADATA.dictionaryStart]: Entry.dictionaryStart,
};
const CODECS: readonly number[] = Object.values(Codec);

export interface IndexedGroup {
  readonly rows: number;
  /** One after another, for each leaf. */
  readonly entries: Float64Array;
  /** Why a leaf cannot be read, for those that cannot. */
  readonly unsupported: ReadonlyMap<number, string> | undefined;
}

/** Reads the entry of one leaf at a time. */
class EntryReader {
  readonly entry = new Array<number>(Entry.length);
  unsupported: string | undefined;
  readonly #cursor: ThriftCursor;

  constructor(cursor: ThriftCursor) {
    this.#cursor = cursor;
  }

  read(): void {
    const cursor = this.#cursor;
    this.entry.fill(Number.NaN);
    this.unsupported = undefined;
    for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
      if (field === COLUMN_CHUNK.metadata) this.#readMetadata();
      else if (field === COLUMN_CHUNK.filePath) this.#readPath();
      else cursor.skip();
      if (field === COLUMN_CHUNK.encryption) this.unsupported = "it is encrypted";
    }
  }

  #readPath(): void {
    const path = this.#cursor.value();
    if (path instanceof Uint8Array && path.length > 0) this.unsupported = "its pages are in another file";
  }

  #readMetadata(): void {
    const cursor = this.#cursor;
    for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
      const place = PLACES[field];
      if (place !== undefined) this.entry[place] = cursor.count();
      else if (field === COLUMN_METADATA.encodings) this.#readEncodings();
      else if (field === COLUMN_METADATA.statistics) this.#readStatistics();
      else if (field === COLUMN_METADATA.pageCounts) for (const _ of cursor.elements()) this.#readPageCount();
      else cursor.skip();
    }
    const codec = this.entry[Entry.codec];
    if (codec >= 0 && !CODECS.includes(codec))
      this.unsupported ??= `it is compressed with ${codecName(codec)}`;
  }

  #readEncodings(): void {
    for (const _ of this.#cursor.elements()) {
      const encoding = this.#cursor.count();
      if (ENCODINGS.includes(encoding)) this.entry[Entry.encodings] |= 1 << encoding;
      else this.unsupported ??= `it has the encoding ${encodingName(encoding)}`;
    }
  }

  #readStatistics(): void {
    const cursor = this.#cursor;
    if (cursor.isAtStruct) this.entry[Entry.statistics] = cursor.offset;
    for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
      if (field === STATISTICS.nulls) this.entry[Entry.nulls] = cursor.count();
      else cursor.skip();
    }
  }

  #readPageCount(): void {
    const cursor = this.#cursor;
    let [type, encoding, pages] = [Number.NaN, Number.NaN, Number.NaN];
    for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
      const count = cursor.count();
      if (field === PAGE_COUNT.type) type = count;
      else if (field === PAGE_COUNT.encoding) encoding = count;
      else if (field === PAGE_COUNT.count) pages = count;
    }
    if (type === PageType.dictionary) return;
    const { entry } = this;
    entry[Entry.hasOnlyIndexes] = Number(entry[Entry.hasOnlyIndexes] !== 0 && usesDictionary(encoding));
    entry[Entry.dataPages] = (entry[Entry.dataPages] || 0) + pages;
  }
}

/** The cursor stands before a row group. Leaves beyond `mostLeaves` are passed over. */
export function indexGroup(cursor: ThriftCursor, mostLeaves: number): IndexedGroup {
  const reader = new EntryReader(cursor);
  const entries: number[] = [];
  let unsupported: Map<number, string> | undefined;
  let rows = Number.NaN;
  for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
    if (field === ROW_GROUP.rows) rows = cursor.count();
    else if (field !== ROW_GROUP.chunks) cursor.skip();
    else {
      for (const leaf of cursor.elements()) {
        reader.read();
        if (leaf >= mostLeaves) continue;
        entries.push(...reader.entry);
        if (reader.unsupported) unsupported = (unsupported ?? new Map()).set(leaf, reader.unsupported);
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
