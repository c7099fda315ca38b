import {
  SLICE_BATCH,
  SLICE_END,
  SLICE_SIZE,
  SLICE_START,
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
} from "../layout/slices";
import { BYTES, WIDTH_MASK } from "../layout/storage";
import { lengthAt } from "./batch";
import { isValid } from "./bits";
import { compareBytes } from "./bytes";
import { compareFixed } from "./key-order";

// @inline
export function sliceAt(slices: usize, index: u32): usize {
  return slices + index * SLICE_SIZE;
}

// @inline
export function batchOf(slice: usize): usize {
  return load<u32>(slice, SLICE_BATCH);
}

// @inline
export function startOf(slice: usize): u32 {
  return load<u32>(slice, SLICE_START);
}

// @inline
export function rowsOf(slice: usize): u32 {
  return load<u32>(slice, SLICE_END) - startOf(slice);
}

// @inline
export function rowOfRef(ref: u32, rowBits: u32): u32 {
  return ref & ((1 << rowBits) - 1);
}

// @inline
function sourceOfRef(sources: usize, rowBits: u32, ref: u32): usize {
  return sources + (ref >> rowBits) * SOURCE_SIZE;
}

/** The address of a fixed-width value. */
// @inline
export function valueOfRef(sources: usize, rowBits: u32, ref: u32, width: u32): usize {
  return load<u32>(sourceOfRef(sources, rowBits, ref), SOURCE_VALUES) + rowOfRef(ref, rowBits) * width;
}

/** The address of a string's offset. */
// @inline
export function offsetOfRef(sources: usize, rowBits: u32, ref: u32): usize {
  return load<u32>(sourceOfRef(sources, rowBits, ref), SOURCE_OFFSETS) + (rowOfRef(ref, rowBits) << 2);
}

/** The address of a string's first byte, given that of its offset. */
// @inline
export function bytesOfRef(sources: usize, rowBits: u32, ref: u32, offset: usize): usize {
  return load<u32>(sourceOfRef(sources, rowBits, ref), SOURCE_VALUES) + load<u32>(offset);
}

// @inline
export function isValidRef(sources: usize, rowBits: u32, ref: u32): bool {
  const source = sourceOfRef(sources, rowBits, ref);
  const bit = load<u32>(source, SOURCE_FIRST_BIT) + rowOfRef(ref, rowBits);
  return isValid(load<u32>(source, SOURCE_VALIDITY), bit);
}

// @inline
export function compareRefs(sources: usize, rowBits: u32, storage: u32, a: u32, b: u32): i32 {
  const width = storage & WIDTH_MASK;
  if (storage !== BYTES) {
    return compareFixed(
      storage,
      valueOfRef(sources, rowBits, a, width),
      valueOfRef(sources, rowBits, b, width),
    );
  }
  const offsetA = offsetOfRef(sources, rowBits, a);
  const offsetB = offsetOfRef(sources, rowBits, b);
  const bytesA = bytesOfRef(sources, rowBits, a, offsetA);
  return compareBytes(bytesA, lengthAt(offsetA), bytesOfRef(sources, rowBits, b, offsetB), lengthAt(offsetB));
}
