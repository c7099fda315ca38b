import { highestBit, positionOf } from "./bits";
import { Stream } from "./stream";

@unmanaged
export class Zstd extends Stream {
  phase: u32;
  hasChecksum: u32;
  /** The content's size by the frame's header, or -1. */
  statedBytes: i64;
  frameBytes: u64;
  skipLeft: u32;
  /** The three latest offsets. */
  first: u32;
  second: u32;
  third: u32;
  /** A block may use the tables of the one before. */
  hasHuffmanTable: u32;
  literals: usize;
  literalsEnd: usize;
}

// What the state holds after its fields.
export const HASH_LANES = 96;
/** A byte for each of a sequence's three tables: its accuracy plus 1, or 0 while there is none. */
export const ACCURACIES = HASH_LANES + 32;
export const SHARES = ACCURACIES + 16;
export const WEIGHTS = SHARES + 128;
export const WEIGHT_TABLE = WEIGHTS + 272;
export const HUFFMAN_TABLE = WEIGHT_TABLE + 512;
export const LITERAL_LENGTH_TABLE = HUFFMAN_TABLE + 4096;
export const MATCH_LENGTH_TABLE = LITERAL_LENGTH_TABLE + 4096;
export const OFFSET_TABLE = MATCH_LENGTH_TABLE + 4096;

/** Coded streams are read from their end, which a set bit marks. Gives that bit's position, or 0. */
// @inline
export function endMark(start: usize, end: usize): u64 {
  const last = <u32>load<u8>(end - 1);
  return start < end && last !== 0 ? positionOf(end - 1) + highestBit(last) : 0;
}
