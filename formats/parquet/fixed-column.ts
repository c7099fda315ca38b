import type { ColumnBuffers } from "../../columns/batch.ts";
import { bitmapBytes } from "../../columns/batch-size.ts";
import type { Picks } from "../../columns/selection.ts";
import { REF_BYTES } from "../../columns/slices.ts";
import { widthOf } from "../../columns/storage.ts";
import { WRITE_SLACK } from "../../kernels/layout/batch.ts";
import { type Arena, pieceSize } from "../../memory/arena.ts";
import type { Cursor } from "./cursor.ts";
import { valuesIn } from "./data-page.ts";
import { bitOfRow } from "./levels.ts";
import { rowsLeftInPage, seek } from "./pages.ts";
import { canPickValues, pickValues, takeValues } from "./values.ts";

/**
 * Reads some rows of a column of fixed width into a batch, which has room for the rows between them too.
 *
 * @param first the row of the chunk that the picks count from
 */
export function readFixedColumn(
  cursor: Cursor,
  builder: Arena,
  first: number,
  { refs, count }: Picks,
): ColumnBuffers {
  const { machine, state } = cursor;
  const { kernels } = machine;
  const width = widthOf(cursor.format.storage);
  const end = refs ? machine.getU32(refs + (count - 1) * REF_BYTES) + 1 : count;
  // The bitmap has a bit for the rows in between too, so it waits at the far end.
  const bitmap = builder.next + builder.room - pieceSize(bitmapBytes(end)) - WRITE_SLACK;
  const values = builder.take(count * width);
  let hasNulls = false;
  for (let done = 0; done < count; ) {
    const rest = { refs: refs + done * REF_BYTES, count: count - done };
    const row = refs ? machine.getU32(rest.refs) : done;
    const to = values + done * width;
    seek(cursor, first + row);
    let length = Math.min(end - row, rowsLeftInPage(cursor));
    const present = valuesIn(cursor, length);
    const isPicking = refs !== 0 && present === length && canPickValues(cursor);
    if (isPicking) length = pickValues(cursor, to, length, row, rest);
    else takeValues(cursor, to, present);
    if (present < length) {
      if (!hasNulls) kernels.fillBytes(bitmap, 0xff, bitmapBytes(end));
      hasNulls = true;
      kernels.spreadValues(to, present, width, state.levels, bitOfRow(cursor), length);
      kernels.markNulls(bitmap, row, state.levels, bitOfRow(cursor), length);
    }
    const picked = refs ? kernels.countRefsBelow(rest.refs, rest.count, row + length) : length;
    if (refs && !isPicking) kernels.pickValues(to, width, to - row * width, rest.refs, picked);
    state.pageRow += length;
    done += picked;
  }
  if (refs && hasNulls) hasNulls = kernels.narrowBits(bitmap, refs, count) < count;
  const validity = hasNulls ? builder.take(bitmapBytes(count)) : 0;
  if (hasNulls) kernels.copyBytes(validity, bitmap, bitmapBytes(count));
  return { validity, offsets: 0, values };
}
