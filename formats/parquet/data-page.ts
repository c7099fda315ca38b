import { bitmapBytes } from "../../columns/batch-size.ts";
import { pieceSize } from "../../memory/arena.ts";
import type { Cursor } from "./cursor.ts";
import { Codec, Encoding, encodingName, PageType, PhysicalType, usesDictionary } from "./enums.ts";
import { EXPANDED_TYPES, startExpansion } from "./expansion.ts";
import { BITMAP_ROWS, bitOfRow, keepNestedLevels, readValidity } from "./levels.ts";
import { bytesLeft, openBody, requireBytes, takeLength } from "./page-body.ts";
import { levelBytesOf, type PageHeader } from "./page-header.ts";
import { startBits, startRuns } from "./runs.ts";

const WIDEST_INDEX_BITS = 32;

/** How many of the next `rows` rows of a flat column's page are not null. */
export function valuesIn(cursor: Cursor, rows: number): number {
  const { machine, state } = cursor;
  return state.levels ? machine.kernels.countLevels(state.levels, bitOfRow(cursor), rows) : rows;
}

function startIndexes(cursor: Cursor): void {
  requireBytes(cursor, 1);
  const bitWidth = cursor.machine.view.getUint8(cursor.state.read++);
  if (bitWidth > WIDEST_INDEX_BITS) throw cursor.damaged("dictionary indexes are too wide");
  startRuns(cursor, bitWidth);
}

function startValues(cursor: Cursor, encoding: number): void {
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
export function openDataPage(cursor: Cursor, page: PageHeader): void {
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
