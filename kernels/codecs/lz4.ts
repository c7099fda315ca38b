const MIN_MATCH: u32 = 4;
/** A length of this value in a token goes on in the bytes that follow. */
const LENGTH_CONTINUES: u32 = 15;
const DAMAGED = -1;

/** The ranges may overlap, and then the match repeats itself. Writes nothing past `limit`. */
// @inline
function copyMatch(to: usize, distance: u32, length: u32, limit: usize): void {
  const from = to - distance;
  if (distance >= 16 && limit - to >= length + 16) {
    for (let done: u32 = 0; done < length; done += 16) v128.store(to + done, v128.load(from + done));
  } else {
    for (let done: u32 = 0; done < length; done++) store<u8>(to + done, load<u8>(from + done));
  }
}

/** Decodes one LZ4 block, writing nothing outside `to`. Returns its length, or -1 if damaged or too long. */
export function lz4DecodeBlock(to: usize, capacity: u32, from: usize, length: u32): i32 {
  return lz4DecodeLinkedBlock(to, to, capacity, from, length);
}

/** The same for a block whose matches may reach back to `history`, in the output of the blocks before it. */
export function lz4DecodeLinkedBlock(
  history: usize,
  to: usize,
  capacity: u32,
  from: usize,
  length: u32,
): i32 {
  const end = from + length;
  const limit = to + capacity;
  let at = to;
  while (from < end) {
    const token = <u32>load<u8>(from++);
    let literals = token >> 4;
    if (literals === LENGTH_CONTINUES) {
      for (let more: u32 = 255; more === 255; literals += more) {
        if (from === end || literals > capacity) return DAMAGED;
        more = load<u8>(from++);
      }
    }
    if (literals > end - from || literals > limit - at) return DAMAGED;
    if (literals <= 16 && limit - at >= 16) v128.store(at, v128.load(from));
    else memory.copy(at, from, literals);
    at += literals;
    from += literals;
    if (from === end) return <i32>(at - to);

    if (end - from < 2) return DAMAGED;
    const distance = <u32>load<u16>(from);
    from += 2;
    let match = (token & 15) + MIN_MATCH;
    if ((token & 15) === LENGTH_CONTINUES) {
      for (let more: u32 = 255; more === 255; match += more) {
        if (from === end || match > capacity) return DAMAGED;
        more = load<u8>(from++);
      }
    }
    if (distance === 0 || distance > at - history || match > limit - at) return DAMAGED;
    copyMatch(at, distance, match, limit);
    at += match;
  }
  // A block ends with literals.
  return DAMAGED;
}
