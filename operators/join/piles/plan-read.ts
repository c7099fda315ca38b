import { batchBytesFor } from "../../../columns/batch-size.ts";
import { windowBytesFor } from "../../../spill/spill-sizes.ts";
import { arrangingBytes, MOST_MERGED } from "../sizes.ts";
import type { Pile } from "./pile.ts";

interface ReadSize {
  readonly rows: number;
  /** Of the batch that is made. */
  readonly bytes: number;
  /** Where pieces are read before they are merged; 0 for one piece, which needs no merging. */
  readonly stagingBytes: number;
}

/** How many of a pile's next pieces make one batch within the limits. At least one does. */
export function planRead(pile: Pile, most: ReadSize): ReadSize & { readonly pieces: number } {
  const { storages } = pile.store;
  const [first, ...others] = pile.peek(MOST_MERGED);
  const empty = batchBytesFor(storages, 0);
  let { rows, bytes } = first;
  let windows = windowBytesFor(storages, bytes);
  let read = { pieces: 1, rows, bytes: windows, stagingBytes: 0 };
  for (const piece of others) {
    rows += piece.rows;
    bytes += piece.bytes - empty;
    windows += windowBytesFor(storages, piece.bytes);
    const stagingBytes = windows + arrangingBytes(rows, read.pieces + 1);
    if (rows > most.rows || bytes > most.bytes || stagingBytes > most.stagingBytes) break;
    read = { pieces: read.pieces + 1, rows, bytes, stagingBytes };
  }
  return read;
}
