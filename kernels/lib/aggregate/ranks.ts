import { ABSENT, COUNT_SIZE } from "../../layout/nested";
import { BY_WHOLE } from "../../layout/reduce";
import { BYTES, I64 } from "../../layout/storage";
import { lengthAt } from "../batch";
import { compareBytes } from "../bytes";
import { compareFixed } from "../key-order";
import { bytesOfRef, compareRefs, offsetOfRef } from "../refs";

/** Above 0 if a pick prefers the first string. A struct whose first member is null is the last choice. */
// @inline
export function preference(a: usize, aLength: u32, b: usize, bLength: u32, direction: i32, by: i32): i32 {
  if (by === BY_WHOLE) return compareBytes(a, aLength, b, bLength) * direction;
  if (load<u8>(a) === ABSENT || load<u8>(b) === ABSENT) return <i32>load<u8>(a) - <i32>load<u8>(b);
  if (by === I64) return compareFixed(I64, a + 1, b + 1) * direction;
  if (by !== BYTES) return compareFixed(by, a + 1, b + 1) * direction;
  return compareBytes(a + 1 + COUNT_SIZE, load<u32>(a, 1), b + 1 + COUNT_SIZE, load<u32>(b, 1)) * direction;
}

/** The same for two rows of any storage. */
// @inline
export function preferenceOfRefs(
  sources: usize,
  rowBits: u32,
  storage: u32,
  a: u32,
  b: u32,
  direction: i32,
  by: i32,
): i32 {
  if (storage !== BYTES) return compareRefs(sources, rowBits, storage, a, b) * direction;
  const offsetA = offsetOfRef(sources, rowBits, a);
  const offsetB = offsetOfRef(sources, rowBits, b);
  const bytesA = bytesOfRef(sources, rowBits, a, offsetA);
  const bytesB = bytesOfRef(sources, rowBits, b, offsetB);
  return preference(bytesA, lengthAt(offsetA), bytesB, lengthAt(offsetB), direction, by);
}
