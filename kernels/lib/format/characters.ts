import { QUOTE, ZERO } from "../ascii";

// Like every function here that is named `print`, these give the address after what they wrote.

// @inline
export function printByte(to: usize, byte: u32): usize {
  store<u8>(to, byte);
  return to + 1;
}

/** For a literal of up to eight ASCII characters, which lies in memory as UTF-16. */
// @inline
export function printWord(to: usize, word: string): usize {
  const units = v128.load(changetype<usize>(word));
  v128.store64_lane(to, i8x16.narrow_i16x8_u(units, units), 0);
  return to + word.length;
}

/** A quote is `quotes` long: nothing in CSV, one in JSON, and two in JSON that is a field of CSV. */
// @inline
export function printQuote(to: usize, quotes: u32): usize {
  store<u16>(to, QUOTE | (QUOTE << 8));
  return to + quotes;
}

/** `ten` is the letter that follows 9, which sets the case. */
// @inline
export function printHexByte(to: usize, byte: u32, ten: u32): usize {
  const high = byte >> 4;
  const low = byte & 15;
  store<u8>(to, high + (high < 10 ? ZERO : ten - 10));
  return printByte(to + 1, low + (low < 10 ? ZERO : ten - 10));
}
