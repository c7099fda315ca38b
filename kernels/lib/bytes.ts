const LONG_COPY: u32 = 256;

/** For short strings, where `memory.copy` costs more than the copy. Writes up to `WRITE_SLACK` too far. */
// @inline
export function copyWithSlack(to: usize, from: usize, length: u32): void {
  v128.store(to, v128.load(from));
  v128.store(to, v128.load(from, 16), 16);
  if (length > LONG_COPY) {
    memory.copy(to, from, length);
  } else {
    for (let done: u32 = 32; done < length; done += 32) {
      v128.store(to + done, v128.load(from + done));
      v128.store(to + done, v128.load(from + done, 16), 16);
    }
  }
}

/** How many of the first `length` bytes are the same. */
// @inline
export function commonPrefix(a: usize, b: usize, length: u32): u32 {
  let same: u32 = 0;
  while (same < length) {
    const differing = i8x16.bitmask(i8x16.ne(v128.load(a + same), v128.load(b + same)));
    if (differing !== 0) {
      same += ctz(differing);
      break;
    }
    same += 16;
  }
  return min(same, length);
}

// @inline
export function areSameBytes(a: usize, b: usize, length: u32): bool {
  return commonPrefix(a, b, length) === length;
}

/** Negative, zero or positive as `a` sorts before, with or after `b`. */
// @inline
export function compareBytes(a: usize, aLength: u32, b: usize, bLength: u32): i32 {
  const shorter = min(aLength, bLength);
  const same = commonPrefix(a, b, shorter);
  if (same < shorter) return <i32>load<u8>(a + same) - <i32>load<u8>(b + same);
  return <i32>(aLength > bLength) - <i32>(aLength < bLength);
}
