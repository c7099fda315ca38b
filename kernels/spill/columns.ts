// The columns of a spilled batch. The decoder trusts its input, which has passed a checksum.
// `storages` has a byte for each column. The bytes of strings go to `text`, and all else to `numbers`.
import { BATCH_BYTES, BATCH_COLUMN_COUNT, BATCH_ROWS } from "../layout/batch";
import { SCRATCH_TEXT_CURSOR } from "../layout/spill";
import { BYTES, I32, WIDTH_MASK } from "../layout/storage";
import { entryOf, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { endOfColumn, pieceSize, placeColumn } from "../lib/batch-writing";
import { bitmapBytes } from "../lib/bits";
import { decodeNumbers, encodeNumbers, sampleBitsFrom } from "../lib/spill/numbers";
import { readTableCodes, writeTableCodes } from "../lib/spill/string-table";
import { decodeStrings, encodeStrings, encodeStringsWithOffsets } from "../lib/spill/strings";

export { clearStringTable } from "../lib/spill/string-table";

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
