import { offsetAt } from "../../columns/batch.ts";
import { OFFSET_BYTES } from "../../columns/batch-size.ts";
import { widthOf } from "../../columns/storage.ts";
import { DECODE_SLACK } from "../../kernels/layout/runs.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { pieceSize } from "../../memory/arena.ts";
import type { Cursor } from "./cursor.ts";
import { openBody } from "./page-body.ts";
import type { PageHeader } from "./page-header.ts";
import { passPlainStrings, peekPlainStrings, takePlainValues } from "./plain.ts";

/** A dictionary of strings is their offsets, and then this. */
export function dictionaryValues({ dictionary, state }: Cursor): number {
  return dictionary + (state.dictionaryEntries + 1) * OFFSET_BYTES;
}

/** For a dictionary that is known beforehand: the query's codes, or false and true. */
export function setDictionary(cursor: Cursor, entries: ArrayLike<number>): void {
  const { machine, dictionary, state } = cursor;
  const width = widthOf(cursor.format.storage);
  new (width === 1 ? Uint8Array : Uint16Array)(machine.memory.buffer, dictionary, entries.length).set(
    entries,
  );
  state.dictionaryEntries = entries.length;
  state.dictionaryBytes = pieceSize(entries.length * width);
}

function readStrings(cursor: Cursor, count: number, room: number): void {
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
export function readDictionary(cursor: Cursor, page: PageHeader): void {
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
