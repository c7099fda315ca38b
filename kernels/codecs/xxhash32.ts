const PRIME_1: u32 = 0x9e3779b1;
const PRIME_2: u32 = 0x85ebca77;
const PRIME_3: u32 = 0xc2b2ae3d;
const PRIME_4: u32 = 0x27d4eb2f;
const PRIME_5: u32 = 0x165667b1;

// @inline
function mixLane(lane: u32, word: u32): u32 {
  return rotl(lane + word * PRIME_2, 13) * PRIME_1;
}

/** With a seed of 0, as LZ4 frames have it. */
export function xxHash32(bytes: usize, length: u32): i32 {
  const end = bytes + length;
  let hash = PRIME_5;
  if (length >= 16) {
    let a = PRIME_1 + PRIME_2;
    let b = PRIME_2;
    let c: u32 = 0;
    let d = 0 - PRIME_1;
    for (; end - bytes >= 16; bytes += 16) {
      a = mixLane(a, load<u32>(bytes));
      b = mixLane(b, load<u32>(bytes, 4));
      c = mixLane(c, load<u32>(bytes, 8));
      d = mixLane(d, load<u32>(bytes, 12));
    }
    hash = rotl(a, 1) + rotl(b, 7) + rotl(c, 12) + rotl(d, 18);
  }
  hash += length;
  for (; end - bytes >= 4; bytes += 4) hash = rotl(hash + load<u32>(bytes) * PRIME_3, 17) * PRIME_4;
  for (; bytes < end; bytes++) hash = rotl(hash + <u32>load<u8>(bytes) * PRIME_5, 11) * PRIME_1;
  hash = (hash ^ (hash >> 15)) * PRIME_2;
  hash = (hash ^ (hash >> 13)) * PRIME_3;
  return <i32>(hash ^ (hash >> 16));
}
