// The columns of a spilled batch. The decoder trusts its input, which has passed a checksum. `storages` has a byte
// for each column. The bytes of strings go to `text`, and all else to `numbers`.

import { BATCH_BYTES, BATCH_COLUMN_COUNT, BATCH_ROWS, BYTES, I32, WIDTH_MASK } from "./layout/batch";
import { SCRATCH_TEXT_CURSOR } from "./layout/codecs";
import { endOfColumn, entryOf, offsetsOf, pieceSize, placeColumn, validityOf, valuesOf } from "./lib/batch";
import { bitmapBytes, GOLDEN_32 } from "./lib/bytes";
import { decodeNumbers, encodeNumbers, sampleBitsFrom } from "./lib/spill/numbers";
import {
  decodeStrings,
  encodeStrings,
  encodeStringsWithOffsets,
  readTableCodes,
  writeTableCodes,
} from "./lib/spill/strings";

export { clearStringTable } from "./lib/spill/strings";

// A column starts with a byte that says whether a validity bitmap follows, whether codes into the table of strings
// do and, in its higher bits, how many columns back lies the one that its values are distances from.
const HAS_VALIDITY: u32 = 1;
const HAS_TABLE_CODES: u32 = 2;
const REFERENCE_SHIFT: u32 = 2;

const MAX_REFERENCE_DISTANCE: u32 = 3;
/** A sample is small, so a reference must save more bits than chance would. */
const LEAST_BITS_SAVED: i32 = 3;

function valuesBack(batch: usize, column: u32, distance: u32): usize {
  return distance === 0 ? 0 : valuesOf(batch, column - distance);
}

/** Dates in one row tend to be close to each other. Gives 0 if no recent column helps. */
function chooseReference(storages: usize, batch: usize, column: u32, rows: u32): u32 {
  if (<u32>load<u8>(storages + column) !== I32) return 0;
  const values = valuesOf(batch, column);
  let best: u32 = 0;
  let bitsToBeat = <i32>sampleBitsFrom(0, values, rows) - LEAST_BITS_SAVED + 1;
  for (let distance: u32 = 1; distance <= min(MAX_REFERENCE_DISTANCE, column); distance++) {
    if (<u32>load<u8>(storages + column - distance) !== I32) continue;
    const bits = <i32>sampleBitsFrom(valuesBack(batch, column, distance), values, rows);
    if (bits >= bitsToBeat) continue;
    best = distance;
    bitsToBeat = bits;
  }
  return best;
}

/** Gives the bytes written to `numbers`. The scratch's cursor is left at the end of the text. It spoils the batch. */
export function encodeColumns(
  numbers: usize,
  text: usize,
  batch: usize,
  storages: usize,
  keepsOffsets: bool,
  useNibbles: bool,
  stringTable: usize,
  scratch: usize,
): u32 {
  const rows = load<u32>(batch, BATCH_ROWS);
  store<u32>(scratch, text, SCRATCH_TEXT_CURSOR);
  let at = numbers;
  for (let column: u32 = 0; column < load<u32>(batch, BATCH_COLUMN_COUNT); column++) {
    const storage = <u32>load<u8>(storages + column);
    const validity = validityOf(batch, column);
    const values = valuesOf(batch, column);
    const distance = chooseReference(storages, batch, column, rows);
    const flags = at++;
    if (validity !== 0) {
      memory.copy(at, validity, bitmapBytes(rows));
      at += bitmapBytes(rows);
    }
    const offsets = offsetsOf(batch, column);
    const codesEnd =
      storage === BYTES ? writeTableCodes(at, stringTable, column, offsets, values, rows, scratch) : 0;
    if (codesEnd !== 0) at = codesEnd;
    const parts = (validity === 0 ? 0 : HAS_VALIDITY) | (codesEnd === 0 ? 0 : HAS_TABLE_CODES);
    store<u8>(flags, parts | (distance << REFERENCE_SHIFT));
    if (storage !== BYTES)
      at += encodeNumbers(at, values, storage, rows, valuesBack(batch, column, distance), scratch);
    else if (keepsOffsets) at += encodeStringsWithOffsets(at, offsets, values, rows, useNibbles, scratch);
    else at += encodeStrings(at, offsets, values, rows, useNibbles, scratch);
  }
  return <u32>(at - numbers);
}

/** Lays the batch out as it was gathered. `spare` has room for a column's text. */
export function decodeColumns(
  batch: usize,
  rows: u32,
  storages: usize,
  columnCount: u32,
  numbers: usize,
  text: usize,
  spare: usize,
  stringTable: usize,
  scratch: usize,
): void {
  store<u32>(scratch, text, SCRATCH_TEXT_CURSOR);
  let from = numbers;
  let at = batch + pieceSize(<u32>(entryOf(batch, columnCount) - batch));
  for (let column: u32 = 0; column < columnCount; column++) {
    const storage = <u32>load<u8>(storages + column);
    const flags = <u32>load<u8>(from++);
    placeColumn(batch, column, at, rows, storage & WIDTH_MASK, (flags & HAS_VALIDITY) !== 0);
    if (flags & HAS_VALIDITY) {
      memory.copy(at, from, bitmapBytes(rows));
      from += bitmapBytes(rows);
    }
    const values = valuesOf(batch, column);
    const reference = valuesBack(batch, column, flags >> REFERENCE_SHIFT);
    const offsets = offsetsOf(batch, column);
    const codes = from;
    if (flags & HAS_TABLE_CODES) from += load<u32>(codes);
    if (storage === BYTES) from += decodeStrings(offsets, values, from, rows, spare, scratch);
    else from += decodeNumbers(values, from, storage, rows, reference, scratch);
    if (flags & HAS_TABLE_CODES) readTableCodes(offsets, values, codes, stringTable, rows, spare, scratch);
    at = endOfColumn(batch, column, rows, storage & WIDTH_MASK);
  }
  store<u32>(batch, rows, BATCH_ROWS);
  store<u32>(batch, columnCount, BATCH_COLUMN_COUNT);
  store<u32>(batch, at - batch, BATCH_BYTES);
}

/** One-to-one in the state and in the data, so a change to a single word always shows. */
// @inline
function absorb(state: v128, data: v128): v128 {
  const mixed = i32x4.mul(v128.xor(state, data), i32x4.splat(GOLDEN_32));
  return v128.xor(mixed, i32x4.shr_u(mixed, 15));
}

/** Guards against accidents, not attacks. `length` is a multiple of 8; `position` is the place in the file. */
export function spillChecksum(from: usize, length: u32, position: f64): u32 {
  let a = i64x2(<i64>position, <i64>length);
  let b = i32x4(1, 2, 3, 4);
  let c = i32x4(5, 6, 7, 8);
  let d = i32x4(9, 10, 11, 12);
  a = absorb(a, b);
  const end = from + length;
  for (; from + 64 <= end; from += 64) {
    a = absorb(a, v128.load(from));
    b = absorb(b, v128.load(from, 16));
    c = absorb(c, v128.load(from, 32));
    d = absorb(d, v128.load(from, 48));
  }
  for (; from < end; from += 8) a = absorb(a, v128.load64_zero(from));

  let all = absorb(absorb(absorb(absorb(i32x4.splat(0), a), b), c), d);
  all = absorb(absorb(all, i32x4.splat(0)), i32x4.shuffle(all, all, 2, 3, 0, 1));
  all = absorb(absorb(all, i32x4.splat(0)), i32x4.shuffle(all, all, 1, 0, 3, 2));
  return i32x4.extract_lane(all, 0);
}
