// Values of up to 8 bytes are loaded as a whole 64-bit word, whose spare bits are then shifted out.
import { SIGNED, WIDTH_MASK } from "../layout/storage";

/** How far a value must move to reach the top of a 64-bit word. */
// @inline
export function spareBits(storage: u32): u64 {
  return <u64>(64 - ((storage & WIDTH_MASK) << 3));
}

/** The integer in the low bytes of a word, with its sign if its storage has one. */
// @inline
export function extend(word: u64, storage: u32): i64 {
  const spare = spareBits(storage);
  const raised = word << spare;
  return storage & SIGNED ? <i64>raised >> <i64>spare : <i64>(raised >> spare);
}
