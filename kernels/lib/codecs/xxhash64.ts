// XXH64 with a seed of 0, of bytes that come in pieces.
const PRIME_1: u64 = 0x9e3779b185ebca87;
const PRIME_2: u64 = 0xc2b2ae3d27d4eb4f;
const PRIME_3: u64 = 0x165667b19e3779f9;
const PRIME_4: u64 = 0x85ebca77c2b2ae63;
const PRIME_5: u64 = 0x27d4eb2f165667c5;
export const STRIPE_BYTES: u32 = 32;

// @inline
function mixLane(lane: u64, word: u64): u64 {
  return rotl(lane + word * PRIME_2, 31) * PRIME_1;
}

/** `lanes` is a stripe long. */
export function startHash(lanes: usize): void {
  store<u64>(lanes, PRIME_1 + PRIME_2);
  store<u64>(lanes, PRIME_2, 8);
  store<u64>(lanes, 0, 16);
  store<u64>(lanes, 0 - PRIME_1, 24);
}

/** Leaves out what is less than a stripe at the end. */
export function hashStripes(lanes: usize, at: usize, end: usize): void {
  for (; end - at >= STRIPE_BYTES; at += STRIPE_BYTES)
    for (let lane: u32 = 0; lane < STRIPE_BYTES; lane += 8)
      store<u64>(lanes + lane, mixLane(load<u64>(lanes + lane), load<u64>(at + lane)));
}

/** Of `length` bytes in all, which stop at `end`. */
export function finishHash(lanes: usize, end: usize, length: u64): u64 {
  let hash = PRIME_5;
  if (length >= STRIPE_BYTES) {
    hash = rotl(load<u64>(lanes), 1) + rotl(load<u64>(lanes, 8), 7);
    hash += rotl(load<u64>(lanes, 16), 12) + rotl(load<u64>(lanes, 24), 18);
    for (let lane: u32 = 0; lane < STRIPE_BYTES; lane += 8)
      hash = (hash ^ mixLane(0, load<u64>(lanes + lane))) * PRIME_1 + PRIME_4;
  }
  hash += length;
  let at = end - (<u32>length % STRIPE_BYTES);
  for (; end - at >= 8; at += 8) hash = rotl(hash ^ mixLane(0, load<u64>(at)), 27) * PRIME_1 + PRIME_4;
  for (; end - at >= 4; at += 4) hash = rotl(hash ^ (<u64>load<u32>(at) * PRIME_1), 23) * PRIME_2 + PRIME_3;
  for (; at < end; at++) hash = rotl(hash ^ (<u64>load<u8>(at) * PRIME_5), 11) * PRIME_1;
  hash = (hash ^ (hash >> 33)) * PRIME_2;
  hash = (hash ^ (hash >> 29)) * PRIME_3;
  return hash ^ (hash >> 32);
}
