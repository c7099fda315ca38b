// Moves a cursor through the pages of its chunk.

import { TO_NOTHING } from "../../kernels/layout/parquet-conversions.ts";
import { zlib } from "../codecs/node-zlib.ts";
import type { Cursor } from "./cursor.ts";
import { openDataPage, valuesIn } from "./data-page.ts";
import { readDictionary, setDictionary } from "./dictionary-page.ts";
import { PageType, PhysicalType } from "./enums.ts";
import { refillBitmap } from "./levels.ts";
import { type PageHeader, readPageHeader } from "./page-header.ts";
import { skipValues } from "./values.ts";

/** A pass of its own, since no row of a page may be handed on before all of it is known to be sound. */
function verifyChecksum(cursor: Cursor, page: PageHeader): void {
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
function nextDataPage(cursor: Cursor): PageHeader {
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
export function openPageOf(cursor: Cursor, row: number): number {
  let page = nextDataPage(cursor);
  while (cursor.state.rowsReached <= row) page = nextDataPage(cursor);
  verifyChecksum(cursor, page);
  openDataPage(cursor, page);
  return cursor.state.rowsReached - page.count;
}

/** As far as its bitmap goes. Never 0: at the end of a page it opens the next. */
export function rowsLeftInPage(cursor: Cursor): number {
  const { state } = cursor;
  if (state.pageRow === state.pageRows) openPageOf(cursor, state.rowsReached);
  if (state.pageRow === state.levelsEnd) refillBitmap(cursor);
  return state.levelsEnd - state.pageRow;
}

export function startChunk(cursor: Cursor): void {
  const { physicalType, conversion } = cursor.format;
  cursor.state.nextPage = cursor.chunk.start;
  if (cursor.codes) setDictionary(cursor, cursor.codes);
  if (physicalType === PhysicalType.boolean && conversion !== TO_NOTHING) setDictionary(cursor, [0, 1]);
}

/** Takes a flat column's cursor on to a row of its chunk. The pages in between are not read. */
export function seek(cursor: Cursor, row: number): void {
  const { state } = cursor;
  if (row >= state.rowsReached) openPageOf(cursor, row);
  const pageRow = row - (state.rowsReached - state.pageRows);
  while (state.pageRow < pageRow) {
    const rows = Math.min(pageRow - state.pageRow, rowsLeftInPage(cursor));
    skipValues(cursor, valuesIn(cursor, rows));
    state.pageRow += rows;
  }
}
