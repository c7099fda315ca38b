import { LINE_FEED, QUOTE, RETURN, SPACE } from "../ascii";
import { byteAt } from "../text/characters";

// @inline
export function endsField(byte: u32, delimiter: u32): bool {
  return byte === delimiter || byte === LINE_FEED || byte === RETURN;
}

/** The next quote, or `end`. */
// @inline
export function findQuote(at: usize, end: usize): usize {
  for (; at < end; at += 16) {
    const found = i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(<i8>QUOTE)));
    if (found !== 0) return min(at + ctz(found), end);
  }
  return end;
}

/** The quote that closes the one at `open`, or `end`. */
// @inline
export function closingQuote(open: usize, end: usize): usize {
  let at = open - 1;
  do at = findQuote(at + 2, end);
  while (at + 1 < end && byteAt(at + 1) === QUOTE);
  return at;
}

/** A quote opens a field if only spaces come before it there. Any other is text, as in `5" disk`. */
// @inline
export function opensField(text: usize, quote: usize, delimiter: u32): bool {
  let at = quote;
  while (at > text && byteAt(at - 1) === SPACE && delimiter !== SPACE) at--;
  return at === text || endsField(byteAt(at - 1), delimiter);
}
