import { lengthAt } from "../lib/batch";
import { copyWithSlack } from "../lib/bytes";

// The first two kernels append to a string column whose last offset lies at `offsets`, while its values stay within
// `room` bytes. They return how many strings they appended.

/** Each string in the input follows its 32-bit length. One that the input holds only part of is left. */
export function appendPlainStrings(
  offsets: usize,
  values: usize,
  room: u32,
  from: usize,
  fromEnd: usize,
  count: u32,
): u32 {
  let used = load<u32>(offsets);
  let input = from + 4;
  let at = offsets;
  for (const end = offsets + (count << 2); at < end && input <= fromEnd; at += 4) {
    const length = load<u32>(input - 4);
    if (length > min(<u32>(fromEnd - input), room - used)) break;
    // Most text is shorter than this, and a branch on its length would often be mispredicted.
    const output = values + used;
    v128.store(output, v128.load(input));
    v128.store(output, v128.load(input, 16), 16);
    v128.store(output, v128.load(input, 32), 32);
    if (length > 48) copyWithSlack(output + 48, input + 48, length - 48);
    input += length + 4;
    used += length;
    store<u32>(at, used, 4);
  }
  return <u32>(at - offsets) >> 2;
}

/** Every index must name an entry. */
export function appendDictionaryStrings(
  offsets: usize,
  values: usize,
  room: u32,
  entryOffsets: usize,
  entryValues: usize,
  indexes: usize,
  count: u32,
): u32 {
  let used = load<u32>(offsets);
  let done: u32 = 0;
  for (; done < count; done++) {
    const entry = entryOffsets + (load<u32>(indexes + (done << 2)) << 2);
    const length = lengthAt(entry);
    if (length > room - used) break;
    copyWithSlack(values + used, entryValues + load<u32>(entry), length);
    used += length;
    store<u32>(offsets + (done << 2), used, 4);
  }
  return done;
}

/** How many strings, up to `count`, are whole in the input. */
export function countPlainStrings(from: usize, fromEnd: usize, count: u32): u32 {
  let done: u32 = 0;
  for (let input = from + 4; done < count && input <= fromEnd; done++) {
    const length = load<u32>(input - 4);
    if (length > <u32>(fromEnd - input)) break;
    input += length + 4;
  }
  return done;
}

/** What `count` whole strings take in the input, with their lengths. */
export function plainStringsBytes(from: usize, count: u32): u32 {
  let input = from;
  for (let left = count; left > 0; left--) input += 4 + load<u32>(input);
  return <u32>(input - from);
}

/** Appends the offsets of `count` values that all have `width` bytes. */
export function appendEvenOffsets(offsets: usize, count: u32, width: u32): void {
  for (let at = offsets, end = offsets + (count << 2); at < end; at += 4)
    store<u32>(at, load<u32>(at) + width, 4);
}
