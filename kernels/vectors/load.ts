// From the columns of batches into vectors, and back. See layout/vectors.ts.

import { F32, I8, I16, I32, I128, U8, U16, U32, U64, WIDTH_MASK } from "../layout/batch";
import { ROWS_PER_STEP } from "../layout/vectors";
import { lengthAt, offsetsOf, valuesOf } from "../lib/batch";
import { copyWithSlack } from "../lib/bytes";
import { bytesOfRef, offsetOfRef } from "../lib/key-order";
import {
  bitsOfBools,
  boolsOfBits,
  isValidRow,
  setSpan,
  spanLength,
  spanStart,
  validAt,
} from "../lib/vectors";
import { storeWide, WIDE_SIZE } from "../lib/wide";

function widenEach<T>(to: usize, from: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++)
    store<i64>(to + (row << 3), <i64>load<T>(from + row * sizeof<T>()));
}

/** For the storages that are not a form of vector already, and for bytes that are integers. */
export function widenToVector(to: usize, from: usize, storage: u32, rows: u32): void {
  if (storage === I32) {
    for (let row: u32 = 0; row < rows; row += 2)
      v128.store(to + (row << 3), v128.load32x2_s(from + (row << 2)));
  } else if (storage === F32) {
    for (let row: u32 = 0; row < rows; row += 2)
      v128.store(to + (row << 3), f64x2.promote_low_f32x4(v128.load64_zero(from + (row << 2))));
  } else if (storage === U64) {
    for (let row: u32 = 0; row < rows; row++)
      storeWide(to + row * WIDE_SIZE, load<u64>(from + (row << 3)), 0);
  } else if (storage === U32) widenEach<u32>(to, from, rows);
  else if (storage === I16) widenEach<i16>(to, from, rows);
  else if (storage === U16) widenEach<u16>(to, from, rows);
  else if (storage === I8) widenEach<i8>(to, from, rows);
  else widenEach<u8>(to, from, rows);
}

export function spansOfOffsets(to: usize, offsets: usize, bytes: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++, offsets += 4)
    setSpan(to, row, bytes + load<u32>(offsets), lengthAt(offsets));
}

export function spansOfRefs(to: usize, sources: usize, rowBits: u32, refs: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const ref = load<u32>(refs + (row << 2));
    const offset = offsetOfRef(sources, rowBits, ref);
    setSpan(to, row, bytesOfRef(sources, rowBits, ref, offset), lengthAt(offset));
  }
}

/** `dictionary` is a batch of one column. */
export function spansOfCodes(to: usize, codes: usize, storage: u32, dictionary: usize, rows: u32): void {
  const offsets = offsetsOf(dictionary, 0);
  const bytes = valuesOf(dictionary, 0);
  for (let row: u32 = 0; row < rows; row++) {
    const code: u32 = storage === U8 ? <u32>load<u8>(codes + row) : <u32>load<u16>(codes + (row << 1));
    const offset = offsets + (code << 2);
    setSpan(to, row, bytes + load<u32>(offset), lengthAt(offset));
  }
}

export function boolsOfBitmap(to: usize, bitmap: usize, firstBit: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const bit = firstBit + row;
    v128.store(to + row, boolsOfBits(load<u32>(bitmap + (bit >> 3)) >> (bit & 7)));
  }
}

/** Repeats the first value of a vector. */
export function repeatInVector(values: usize, width: u32, rows: u32): void {
  let repeated = v128.load(values);
  if (width === 1) repeated = v128.load8_splat(values);
  if (width === 8) repeated = v128.load64_splat(values);
  for (const end = values + rows * width; values < end; values += 16) v128.store(values, repeated);
}

/** Adds to a bitmap, which has four bytes to spare, and returns the number of nulls. */
export function packValidity(bitmap: usize, firstBit: u32, validity: usize, rows: u32): u32 {
  let valid: u32 = 0;
  for (let row: u32 = 0; row < rows; row += ROWS_PER_STEP) {
    const bits = bitsOfBools(validAt(validity, row)) & ((1 << min<u32>(rows - row, ROWS_PER_STEP)) - 1);
    const at = bitmap + ((firstBit + row) >> 3);
    const shift = firstBit & 7;
    store<u32>(at, (<u32>load<u8>(at) & ((1 << shift) - 1)) | (bits << shift));
    valid += popcnt(bits);
  }
  return rows - valid;
}

function narrowEach<T>(to: usize, from: usize, fromWidth: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) store<T>(to + row * sizeof<T>(), load<T>(from + row * fromWidth));
}

/** Writes a vector as the values of a column, with zeros for its nulls. */
export function narrowFromVector(
  to: usize,
  storage: u32,
  from: usize,
  form: u32,
  validity: usize,
  rows: u32,
): void {
  const width = storage & WIDTH_MASK;
  const fromWidth = form & WIDTH_MASK;
  if (width === fromWidth) memory.copy(to, from, rows * width);
  else if (storage === F32) {
    for (let row: u32 = 0; row < rows; row++) store<f32>(to + (row << 2), <f32>load<f64>(from + (row << 3)));
  } else if (width === 8) narrowEach<u64>(to, from, fromWidth, rows);
  else if (width === 4) narrowEach<u32>(to, from, fromWidth, rows);
  else if (width === 2) narrowEach<u16>(to, from, fromWidth, rows);
  else narrowEach<u8>(to, from, fromWidth, rows);

  for (let row: u32 = 0; validity !== 0 && row < rows; row++) {
    if (isValidRow(validity, row)) continue;
    const at = to + row * width;
    if (storage === I128) storeWide(at, 0, 0);
    else store<u64>(at, load<u64>(at) & ((~(<u64>0) << 8) << (<u64>((width - 1) << 3))));
  }
}

/**
 * Adds strings to a column, whose next offset lies at `offsets`, as long as its bytes stay within
 * `capacity`. Returns how many it added.
 */
export function appendSpans(
  offsets: usize,
  bytes: usize,
  capacity: u32,
  spans: usize,
  validity: usize,
  rows: u32,
): u32 {
  let written = load<u32>(offsets);
  for (let row: u32 = 0; row < rows; row++) {
    const length = isValidRow(validity, row) ? spanLength(spans, row) : 0;
    if (length > capacity - written) return row;
    copyWithSlack(bytes + written, spanStart(spans, row), length);
    written += length;
    store<u32>(offsets + (row << 2), written, 4);
  }
  return rows;
}

/** A null has the cell after those of the entries. The address in a span's cell is from the start of the table. */
export function lookUpCodes(
  to: usize,
  width: u32,
  isSpan: bool,
  codes: usize,
  validity: usize,
  table: usize,
  entries: u32,
  rows: u32,
): void {
  const base: u64 = isSpan ? table : 0;
  for (let row: u32 = 0; row < rows; row++) {
    const code = isValidRow(validity, row) ? min<u32>(load<u32>(codes + (row << 3)), entries) : entries;
    if (width === 1) store<u8>(to + row, load<u8>(table + code));
    else if (width === 8) store<u64>(to + (row << 3), load<u64>(table + (code << 3)) + base);
    else v128.store(to + (row << 4), v128.load(table + (code << 4)));
  }
}
