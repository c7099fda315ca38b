// Steps through UTF-8. A null's bytes may be anything, so nothing here counts on their being valid.
import { byteAt } from "./characters";

// @inline
function isContinuation(at: usize): bool {
  return (byteAt(at) & 0xc0) === 0x80;
}

/** A bit for each of up to 16 bytes that starts a code point. */
// @inline
function startsAt(at: usize, end: usize): u32 {
  const starts = <u32>i8x16.bitmask(i8x16.gt_s(v128.load(at), i8x16.splat(<i8>0xbf)));
  return starts & ((1 << min<u32>(end - at, 16)) - 1);
}

// @inline
export function countCodePoints(at: usize, end: usize): u32 {
  let count: u32 = 0;
  for (; at < end; at += 16) count += popcnt(startsAt(at, end));
  return count;
}

/** The address after `count` code points, or `end` if there are no more. */
// @inline
export function skipCodePoints(at: usize, end: usize, count: u64): usize {
  if (count >= <u64>(end - at)) return end;
  for (let left = <u32>count; at < end; at += 16) {
    let starts = startsAt(at, end);
    if (left < popcnt(starts)) {
      if ((starts & (starts + 1)) === 0) return at + left;
      for (; left > 0; left--) starts &= starts - 1;
      return at + ctz(starts);
    }
    left -= popcnt(starts);
  }
  return end;
}

// @inline
export function nextCodePoint(at: usize, end: usize): usize {
  do at++;
  while (at < end && isContinuation(at));
  return at;
}

// @inline
export function previousCodePoint(start: usize, at: usize): usize {
  do at--;
  while (at > start && isContinuation(at));
  return at;
}

/** Of a sequence of two to four bytes. */
// @inline
export function decodeCodePoint(at: usize, length: u32): u32 {
  let codePoint = byteAt(at) & (0x7f >> length);
  for (let index: u32 = 1; index < length; index++) codePoint = (codePoint << 6) | (byteAt(at + index) & 63);
  return codePoint;
}

// @inline
export function storeCharacter(to: usize, code: u32): usize {
  const following: u32 = <u32>(code >= 0x80) + <u32>(code >= 0x800) + <u32>(code >= 0x10000);
  store<u8>(to, following === 0 ? code : (0xff80 >> following) | (code >> (6 * following)));
  for (let index: u32 = 1; index <= following; index++) {
    store<u8>(to + index, 0x80 | ((code >> (6 * (following - index))) & 63));
  }
  return to + following + 1;
}

/** The one that `nextCodePoint` steps over. */
// @inline
export function codePointAt(at: usize, next: usize): u32 {
  return next - at === 1 ? byteAt(at) : decodeCodePoint(at, min<u32>(next - at, 4));
}
