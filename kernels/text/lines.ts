import { LINE_FEED, RETURN } from "../lib/ascii";
import { byteAt } from "../lib/text/characters";

/** A line ends with a line feed, a carriage return, or the two together. */
export function countLineEnds(text: usize, length: u32): u32 {
  const end = text + length;
  const feeds = i8x16.splat(<i8>LINE_FEED);
  const returns = i8x16.splat(<i8>RETURN);
  let count: u32 = 0;
  let at = text;
  for (; end - at > 16; at += 16) {
    const bytes = v128.load(at);
    const loneReturns = v128.andnot(i8x16.eq(bytes, returns), i8x16.eq(v128.load(at, 1), feeds));
    count += popcnt(i8x16.bitmask(v128.or(i8x16.eq(bytes, feeds), loneReturns)));
  }
  for (; at < end; at++) {
    const isLoneReturn = byteAt(at) === RETURN && (at + 1 === end || byteAt(at + 1) !== LINE_FEED);
    count += <u32>(isLoneReturn || byteAt(at) === LINE_FEED);
  }
  return count;
}
