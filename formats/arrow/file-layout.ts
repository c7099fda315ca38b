import { getInt64, setInt64 } from "./int64.ts";

// A file is the magic padded to 8 bytes, a stream, a footer, the footer's length in 4 bytes, and the magic.
export const FILE_MAGIC = Buffer.from("ARROW1");
export const FILE_START_BYTES = 8;
export const FILE_TRAILER_BYTES = 4 + FILE_MAGIC.length;

/** The footer's entry for one message. */
export interface FileBlock {
  readonly position: number;
  readonly headBytes: number;
  readonly bodyBytes: number;
}

export const FILE_BLOCK_BYTES = 24;

export function readFileBlock(view: DataView): FileBlock {
  return { position: getInt64(view, 0), headBytes: view.getInt32(8, true), bodyBytes: getInt64(view, 16) };
}

export function writeFileBlock(view: DataView, at: number, block: FileBlock): void {
  setInt64(view, at, block.position);
  setInt64(view, at + 8, block.headBytes);
  setInt64(view, at + 16, block.bodyBytes);
}

/** Where in the file the footer lists some blocks. The lists grow with the data, so they are left there. */
export interface BlockList {
  readonly position: number;
  readonly count: number;
}

export interface FileIndex {
  readonly dictionaries: BlockList;
  readonly batches: BlockList;
}

export function isFileMagic(bytes: Uint8Array): boolean {
  return FILE_MAGIC.equals(bytes.subarray(0, FILE_MAGIC.length));
}
