// Moves a cursor through the pages of its chunk, and reads their values, be they plain or indexes into the
// dictionary.

import { bitmapBytes, OFFSET_BYTES, offsetAt } from "../../columns/batch.ts";
import type { Picks } from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import { AS_IS, DECODE_SLACK, RUNS_READ, TO_NOTHING } from "../../kernels/layout/parquet.ts";
import { pieceSize } from "../../memory/sizes.ts";
import { zlib } from "../codecs/zlib.ts";
import type { ColumnCursor } from "./cursor.ts";
import { EXPANDED_TYPES, startExpansion } from "./expansion.ts";
import {
  BITMAP_ROWS,
  bitOfRow,
  checkUnpacked,
  keepNestedLevels,
  outOfRange,
  peekRuns,
  readValidity,
  refillBitmap,
  skipRuns,
  startBits,
  startRuns,
} from "./levels.ts";
import { Codec, Encoding, encodingName, PageType, PhysicalType, usesDictionary } from "./metadata.ts";
import { bytesInWindow, bytesLeft, openBody, requireBytes, takeLength } from "./page-body.ts";
import { levelBytesOf, type PageHeader, readPageHeader } from "./page-header.ts";
import {
  nextPlainLength,
  passPlainStrings,
  peekPlainStrings,
  pickPlainValues,
  type StringSink,
  skipPlainValues,
  takePlainValues,
} from "./plain.ts";

/** A dictionary of strings is their offsets, and then this. */
function dictionaryValues({ dictionary, state }: ColumnCursor): number {
  return dictionary + (state.dictionaryEntries + 1) * OFFSET_BYTES;
}

/** For a dictionary that is known beforehand: the query's codes, or false and true. */
function setDictionary(cursor: ColumnCursor, entries: ArrayLike<number>): void {
  const { machine, dictionary, state } = cursor;
  const width = widthOf(cursor.format.storage);
  new (width === 1 ? Uint8Array : Uint16Array)(machine.memory.buffer, dictionary, entries.length).set(
    entries,
  );
  state.dictionaryEntries = entries.length;
  state.dictionaryBytes = pieceSize(entries.length * width);
}

function readStrings(cursor: ColumnCursor, count: number, room: number): void {
  const { machine, dictionary } = cursor;
  const values = dictionaryValues(cursor);
  machine.setU32(dictionary, 0);
  for (let done = 0; done < count; ) {
    const offsets = dictionary + done * OFFSET_BYTES;
    const appended = peekPlainStrings(cursor, { offsets, values, room }, count - done);
    if (appended === 0) throw cursor.damaged("a dictionary is longer than its page");
    passPlainStrings(cursor, appended, offsetAt(machine, offsets, appended) - offsetAt(machine, offsets, 0));
    done += appended;
  }
}

/** Entries are checked and converted here, once, so that rows only copy them. */
function readDictionary(cursor: ColumnCursor, page: PageHeader): void {
  const { dictionary, format, state } = cursor;
  const { count, uncompressedBytes } = page;
  const plainBytes = count * format.plainWidth;
  if (!(plainBytes <= uncompressedBytes)) throw cursor.damaged("a dictionary is longer than its page");
  const { width } = format;
  const valueBytes = width ? count * width : uncompressedBytes - plainBytes;
  const offsetBytes = format.storage === BYTES ? (count + 1) * OFFSET_BYTES + DECODE_SLACK : 0;
  state.dictionaryEntries = count;
  state.dictionaryBytes = pieceSize(offsetBytes + valueBytes);
  state.window = dictionary + state.dictionaryBytes;
  openBody(cursor, { codec: cursor.chunk.codec, ...page });
  if (format.storage === BYTES) readStrings(cursor, count, valueBytes);
  else
    for (let done = 0; done < count; )
      done += takePlainValues(cursor, dictionary + done * width, count - done);
}

function takeIndexedValues(cursor: ColumnCursor, to: number, count: number, row = 0, picks?: Picks): number {
  const { machine, dictionary, format, runs, workspace, state } = cursor;
  // biome-ignore format: where the indexes are, what they point into, where the values go, and which
  const taken = machine.kernels.lookUpRuns(
    runs, state.read, state.filled, workspace.unpacked,
    dictionary, state.dictionaryEntries, widthOf(format.storage),
    to, count,
    row, picks?.refs ?? 0, picks?.count ?? 0,
  );
  if (taken < 0) throw outOfRange(cursor);
  state.read += machine.getU32(runs + RUNS_READ);
  if (taken < count) requireBytes(cursor, bytesInWindow(cursor) + 1);
  return taken;
}

/** Reads `count` values of fixed width. */
export function takeValues(cursor: ColumnCursor, to: number, count: number): void {
  const width = widthOf(cursor.format.storage);
  const take = cursor.state.isIndexed ? takeIndexedValues : takePlainValues;
  for (let done = 0; done < count; ) done += take(cursor, to + done * width, count - done);
}

/** Whether the page's values can be read one here and one there. */
export function canPickValues({ state, format }: ColumnCursor): boolean {
  return state.isIndexed !== 0 || format.conversion === AS_IS;
}

/** Moves past some of `count` values, the first of which is that of `row`, and says how many. Writes those picked. */
export function pickValues(
  cursor: ColumnCursor,
  to: number,
  count: number,
  row: number,
  picks: Picks,
): number {
  return (cursor.state.isIndexed ? takeIndexedValues : pickPlainValues)(cursor, to, count, row, picks);
}

export function skipValues(cursor: ColumnCursor, count: number): void {
  if (cursor.state.isIndexed) skipRuns(cursor, count);
  else skipPlainValues(cursor, count);
}

/** Appends up to `count` strings, and stays where it is. Gives 0 only if the first does not fit. */
export function peekStrings(cursor: ColumnCursor, sink: StringSink, count: number): number {
  const { machine, dictionary, workspace, state } = cursor;
  if (!state.isIndexed) return peekPlainStrings(cursor, sink, count);
  const unpacked = peekRuns(cursor, count);
  checkUnpacked(cursor, unpacked, state.dictionaryEntries);
  return machine.kernels.appendDictionaryStrings(
    sink.offsets,
    sink.values,
    sink.room,
    dictionary,
    dictionaryValues(cursor),
    workspace.unpacked,
    unpacked,
  );
}

/** Moves past `count` strings that were peeked at, and are `bytes` long in all. */
export function passStrings(cursor: ColumnCursor, count: number, bytes: number): void {
  if (cursor.state.isIndexed) skipRuns(cursor, count);
  else passPlainStrings(cursor, count, bytes);
}

export function nextStringLength(cursor: ColumnCursor): number {
  const { machine, dictionary, state } = cursor;
  if (!state.isIndexed) return nextPlainLength(cursor);
  checkUnpacked(cursor, peekRuns(cursor, 1), state.dictionaryEntries);
  const index = machine.getU32(cursor.workspace.unpacked);
  return offsetAt(machine, dictionary, index + 1) - offsetAt(machine, dictionary, index);
}

const WIDEST_INDEX_BITS = 32;

/** How many of the next `rows` rows of a flat column's page are not null. */
export function valuesIn(cursor: ColumnCursor, rows: number): number {
  const { machine, state } = cursor;
  return state.levels ? machine.kernels.countLevels(state.levels, bitOfRow(cursor), rows) : rows;
}

function startIndexes(cursor: ColumnCursor): void {
  requireBytes(cursor, 1);
  const bitWidth = cursor.machine.view.getUint8(cursor.state.read++);
  if (bitWidth > WIDEST_INDEX_BITS) throw cursor.damaged("dictionary indexes are too wide");
  startRuns(cursor, bitWidth);
}

function startValues(cursor: ColumnCursor, encoding: number): void {
  const { physicalType } = cursor.format;
  const isBoolean = physicalType === PhysicalType.boolean;
  cursor.state.isIndexed = Number(isBoolean || usesDictionary(encoding));
  if (usesDictionary(encoding)) {
    startIndexes(cursor);
  } else if (cursor.codes) {
    throw cursor.damaged("a page has plain values where the footer promises none");
  } else if (isBoolean && encoding === Encoding.rle) {
    takeLength(cursor);
    startRuns(cursor, 1);
  } else if (EXPANDED_TYPES[encoding]?.includes(physicalType)) {
    startExpansion(cursor, encoding);
  } else if (encoding !== Encoding.plain) {
    throw cursor.unreadable(
      `a page has the encoding ${encodingName(encoding)}, which is not one for its type. Write it with another`,
    );
  } else if (isBoolean) {
    startBits(cursor, cursor.state.pageRows);
  }
}

/** Leaves the cursor at the page's first row. */
function openDataPage(cursor: ColumnCursor, page: PageHeader): void {
  const { format, state } = cursor;
  const bitmap = cursor.dictionary + state.dictionaryBytes;
  const readLevels = (): void => {
    if (format.isNested) keepNestedLevels(cursor, page);
    else if (format.isOptional) readValidity(cursor, page, bitmap);
  };
  state.pageRows = page.count;
  state.pageRow = 0;
  state.levels = 0;
  state.levelsEnd = page.count;
  state.isIndexed = 0;
  state.window = bitmap + (format.isOptional ? pieceSize(bitmapBytes(Math.min(page.count, BITMAP_ROWS))) : 0);

  const levelBytes = levelBytesOf(page);
  const start = page.start + levelBytes;
  if (page.type === PageType.dataV2) {
    openBody(cursor, { codec: Codec.none, start: page.start, end: start, uncompressedBytes: levelBytes });
    readLevels();
  }
  const codec = page.isCompressed ? cursor.chunk.codec : Codec.none;
  openBody(cursor, { codec, start, end: page.end, uncompressedBytes: page.uncompressedBytes - levelBytes });
  if (page.type === PageType.data) readLevels();
  // A page of nulls may end before even the width of its indexes.
  if (format.isNested || page.count > BITMAP_ROWS ? bytesLeft(cursor) > 0 : valuesIn(cursor, page.count) > 0)
    startValues(cursor, page.encoding);
}

/** A pass of its own, since no row of a page may be handed on before all of it is known to be sound. */
function verifyChecksum(cursor: ColumnCursor, page: PageHeader): void {
  if (page.checksum === undefined) return;
  const { file, input } = cursor.workspace;
  let checksum = 0;
  for (let at = page.start; at < page.end; at += input.size) {
    const piece = cursor.machine.bytes(input.address, Math.min(page.end - at, input.size));
    file.read(piece, at);
    checksum = zlib().crc32(piece, checksum);
  }
  if (checksum !== page.checksum) throw cursor.damaged("a page does not match its checksum");
}

/** Reads the dictionary if that comes first. */
function nextDataPage(cursor: ColumnCursor): PageHeader {
  const { chunk, state } = cursor;
  for (;;) {
    const isFirst = state.nextPage === chunk.start;
    const page = readPageHeader(cursor.workspace.file, state.nextPage, chunk.reach);
    if (!page || page.uncompressedBytes > chunk.mostPageBytes) {
      throw cursor.damaged("a page is missing, or its header is malformed");
    }
    state.nextPage = page.end;
    if (page.type === PageType.dictionary) {
      if (!isFirst || cursor.format.physicalType === PhysicalType.boolean) {
        throw cursor.damaged("a dictionary is out of place");
      }
      if (cursor.codes) continue;
      verifyChecksum(cursor, page);
      readDictionary(cursor, page);
    } else if ((page.type === PageType.data || page.type === PageType.dataV2) && page.count !== 0) {
      state.rowsReached += page.count;
      if (!(state.rowsReached <= chunk.rows)) throw cursor.damaged("the pages hold too many rows");
      return page;
    }
  }
}

/** Opens the page that holds `row`, passing those before it unread. Gives its first row. */
export function openPageOf(cursor: ColumnCursor, row: number): number {
  let page = nextDataPage(cursor);
  while (cursor.state.rowsReached <= row) page = nextDataPage(cursor);
  verifyChecksum(cursor, page);
  openDataPage(cursor, page);
  return cursor.state.rowsReached - page.count;
}

/** As far as its bitmap goes. Never 0: at the end of a page it opens the next. */
export function rowsLeftInPage(cursor: ColumnCursor): number {
  const { state } = cursor;
  if (state.pageRow === state.pageRows) openPageOf(cursor, state.rowsReached);
  if (state.pageRow === state.levelsEnd) refillBitmap(cursor);
  return state.levelsEnd - state.pageRow;
}

export function startChunk(cursor: ColumnCursor): void {
  const { physicalType, conversion } = cursor.format;
  cursor.state.nextPage = cursor.chunk.start;
  if (cursor.codes) setDictionary(cursor, cursor.codes);
  if (physicalType === PhysicalType.boolean && conversion !== TO_NOTHING) setDictionary(cursor, [0, 1]);
}

/** Takes a flat column's cursor on to a row of its chunk. The pages in between are not read. */
export function seek(cursor: ColumnCursor, row: number): void {
  const { state } = cursor;
  if (row >= state.rowsReached) openPageOf(cursor, row);
  const pageRow = row - (state.rowsReached - state.pageRows);
  while (state.pageRow < pageRow) {
    const rows = Math.min(pageRow - state.pageRow, rowsLeftInPage(cursor));
    skipValues(cursor, valuesIn(cursor, rows));
    state.pageRow += rows;
  }
}
