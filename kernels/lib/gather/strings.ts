import { BATCH_ROWS } from "../../layout/batch";
import { lengthAt, offsetsOf, valuesOf } from "../batch";
import { isValid } from "../bits";
import { copyWithSlack } from "../bytes";
import { bytesOfRef, offsetOfRef } from "../refs";

const VECTOR: u32 = 16;

export function gatherStrings(
  toOffsets: usize,
  toBytes: usize,
  sources: usize,
  rowBits: u32,
  refs: usize,
  count: u32,
): void {
  let written: u32 = 0;
  for (const end = refs + (count << 2); refs < end; refs += 4, toOffsets += 4) {
    const ref = load<u32>(refs);
    const offset = offsetOfRef(sources, rowBits, ref);
    const length = lengthAt(offset);
    store<u32>(toOffsets, written);
    copyWithSlack(toBytes + written, bytesOfRef(sources, rowBits, ref, offset), length);
    written += length;
  }
  store<u32>(toOffsets, written);
}

/** Whether a dictionary is at most a vector of single bytes, as flags and grades are. */
function isOfLetters(dictionary: usize): bool {
  const entries = load<u32>(dictionary, BATCH_ROWS);
  const offsets = offsetsOf(dictionary, 0);
  if (entries > VECTOR) return false;
  for (let entry: u32 = 0; entry < entries; entry++) if (lengthAt(offsets + (entry << 2)) !== 1) return false;
  return true;
}

function expandLetters(toOffsets: usize, toBytes: usize, codes: usize, count: u32, letters: v128): void {
  for (let row: u32 = 0; row < count; row += VECTOR)
    v128.store(toBytes + row, i8x16.swizzle(letters, v128.load(codes + row)));
  let next = i32x4(0, 1, 2, 3);
  for (let row: u32 = 0; row <= count; row += 4, next = i32x4.add(next, i32x4.splat(4)))
    v128.store(toOffsets + (row << 2), next);
}

/**
 * Turns codes of `width` bytes into the strings that they stand for in `dictionary`, a batch of one column.
 * The codes may lie at the very end of `toOffsets`, since each is read before its place is written. The
 * offsets have room up to a whole vector.
 */
export function expandCodes(
  toOffsets: usize,
  toBytes: usize,
  codes: usize,
  width: u32,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const offsets = offsetsOf(dictionary, 0);
  const bytes = valuesOf(dictionary, 0);
  if (validity === 0 && width === 1 && isOfLetters(dictionary)) {
    expandLetters(toOffsets, toBytes, codes, count, v128.load(bytes));
    return;
  }
  const codeMask: u32 = (1 << (width << 3)) - 1;
  let written: u32 = 0;
  for (let row: u32 = 0; row < count; row++) {
    const offset = offsets + ((load<u32>(codes + row * width) & codeMask) << 2);
    store<u32>(toOffsets + (row << 2), written);
    if (!isValid(validity, row)) continue;
    const length = lengthAt(offset);
    copyWithSlack(toBytes + written, bytes + load<u32>(offset), length);
    written += length;
  }
  store<u32>(toOffsets + (count << 2), written);
}
