// Fixed-width columns of a spill. Decoders trust their input, which has passed a checksum.

import { CHUNK_BYTES, CHUNK_VALUES, SCRATCH_PLANES } from "../../layout/spill";
import { WIDTH_MASK } from "../../layout/storage";
import { bitsOf } from "./bit-packing";
import { readIntegers, writeIntegers } from "./integers";
import { addToPlane, joinPlanes, planeCount, splitPlanes } from "./planes";

const PLAIN: u8 = 0;
const CHUNKS: u8 = 1;

const SAMPLE_ROWS: u32 = 32;

/** The bits that the first few 32-bit values take, as distances from those of `reference` unless that is 0. */
export function sampleBitsFrom(reference: usize, values: usize, rows: u32): u32 {
  let least = i32.MAX_VALUE;
  let most = i32.MIN_VALUE;
  for (let at: u32 = 0; at < min(rows, SAMPLE_ROWS) << 2; at += 4) {
    const distance = load<i32>(values + at) - (reference === 0 ? 0 : load<i32>(reference + at));
    least = min(least, distance);
    most = max(most, distance);
  }
  return bitsOf(most - least);
}

/** Returns the bytes written: never more than the values and one. A 32-bit column may have a `reference`. */
export function encodeNumbers(
  to: usize,
  values: usize,
  storage: u32,
  rows: u32,
  reference: usize,
  scratch: usize,
): u32 {
  const width = storage & WIDTH_MASK;
  const planes = scratch + SCRATCH_PLANES;
  const plainEnd = to + 1 + rows * width;
  let at = to + 1;
  for (let row: u32 = 0; row < rows && at < plainEnd; row += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - row);
    splitPlanes(planes, values + row * width, storage, count);
    if (reference !== 0) addToPlane(planes, reference + (row << 2), count, -1);
    for (let plane: u32 = 0; plane < planeCount(storage) && at < plainEnd; plane++) {
      at = writeIntegers(at, planes + plane * CHUNK_BYTES, count, scratch);
    }
  }
  store<u8>(to, at < plainEnd ? CHUNKS : PLAIN);
  if (at >= plainEnd) memory.copy(to + 1, values, rows * width);
  return <u32>(min(at, plainEnd) - to);
}

/** Returns the bytes read. */
export function decodeNumbers(
  values: usize,
  from: usize,
  storage: u32,
  rows: u32,
  reference: usize,
  scratch: usize,
): u32 {
  const width = storage & WIDTH_MASK;
  if (load<u8>(from) === PLAIN) {
    memory.copy(values, from + 1, rows * width);
    return 1 + rows * width;
  }
  const planes = scratch + SCRATCH_PLANES;
  let at = from + 1;
  for (let row: u32 = 0; row < rows; row += CHUNK_VALUES) {
    const count = min<u32>(CHUNK_VALUES, rows - row);
    for (let plane: u32 = 0; plane < planeCount(storage); plane++) {
      at = readIntegers(planes + plane * CHUNK_BYTES, at, count, scratch);
    }
    if (reference !== 0) addToPlane(planes, reference + (row << 2), count, 1);
    joinPlanes(values + row * width, planes, width, count);
  }
  return <u32>(at - from);
}
