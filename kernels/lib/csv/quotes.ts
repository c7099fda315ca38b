import { LINE_FEED, RETURN, SPACE } from "../ascii";
import { byteAt } from "../text/characters";

// @inline
export function endsField(byte: u32, delimiter: u32): bool {
  return byte === delimiter || byte === LINE_FEED || byte === RETURN;
}

/** The next such byte, or `end`. */
// @inline
export function findMark(at: usize, end: usize, mark: u32): usize {
  for (; at < end; at += 16) {
    const found = i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(<i8>mark)));
    if (found !== 0) return min(at + ctz(found), end);
  }
  return end;
}

/** Escapes come in pairs where they stand for themselves. The opening quote ends the search. */
function isEscaped(at: usize, escapeMark: u32): bool {
  let start = at;
  while (byteAt(start - 1) === escapeMark) start--;
  return ((at - start) & 1) !== 0;
}

/** The quote that closes the one at `open`, or `end`. */
// @inline
export function closingQuote(open: usize, end: usize, quote: u32, escapeMark: u32): usize {
  let at = findMark(open + 1, end, quote);
  while (at < end) {
    if (escapeMark === quote || !isEscaped(at, escapeMark)) {
      if (at + 1 === end || byteAt(at + 1) !== quote) break;
      at++;
    }
    at = findMark(at + 1, end, quote);
  }
  return at;
}

/** A quote opens a field if only spaces come before it there. Any other is text, as in `5" disk`. */
// @inline
export function opensField(text: usize, quote: usize, delimiter: u32): bool {
  let at = quote;
  while (at > text && byteAt(at - 1) === SPACE && delimiter !== SPACE) at--;
  return at === text || endsField(byteAt(at - 1), delimiter);
}
