// A footer has an entry for each leaf of each row group, so it grows with the file and lies outside the pool.
// As objects an entry takes over a kilobyte. Here it is a few numbers, and its statistics stay as they are stored.
import { Codec, codecName, ENCODINGS, encodingName, PageType, usesDictionary } from "./enums.ts";
import { COLUMN_CHUNK, COLUMN_METADATA, PAGE_COUNT, ROW_GROUP, STATISTICS } from "./structs.ts";
import { END, type ThriftCursor } from "./thrift-cursor.ts";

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
