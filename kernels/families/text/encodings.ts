// Bytes and numbers as digits, and back. An alphabet has the character of each digit, and `digits` the reverse.
import { FAULT_MALFORMED } from "../../layout/vectors";
import { CAPITAL_A, EQUALS, PERCENT, SMALL_A, ZERO } from "../../lib/ascii";
import { printNarrowDecimal, printSign } from "../../lib/format/integers";
import { byteAt } from "../../lib/text/characters";
import { hexAt } from "../../lib/text/hex";
import { heapRoom, keepOnHeap, markFault, spanEnd, spanLength, spanStart } from "../../lib/vectors/state";
import { DROPPED } from "./layout";

// @inline
function capitalDigit(digit: u32): u32 {
  return digit + (digit < 10 ? ZERO : CAPITAL_A - 10);
}

export function hexOfBytes(state: usize, to: usize, spans: usize, isLower: bool, rows: u32): void {
  const toLetter = i8x16.splat(<i8>((isLower ? SMALL_A : CAPITAL_A) - ZERO - 10));
  for (let row: u32 = 0; row < rows; row++) {
    const start = spanStart(spans, row);
    const length = spanLength(spans, row);
    const next = heapRoom(state, 2 * <u64>length);
    if (next === 0) return;
    for (let done: u32 = 0; done < length; done += 8) {
      const bytes = v128.load8x8_u(start + done);
      const digits = v128.and(v128.or(i16x8.shr_u(bytes, 4), i16x8.shl(bytes, 8)), i8x16.splat(15));
      const offsets = v128.and(i8x16.gt_s(digits, i8x16.splat(9)), toLetter);
      v128.store(next + 2 * done, i8x16.add(i8x16.add(digits, i8x16.splat(<i8>ZERO)), offsets));
    }
    keepOnHeap(state, to, row, next + 2 * length);
  }
}

export function base64OfBytes(state: usize, to: usize, spans: usize, alphabet: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let next = heapRoom(state, ((<u64>spanLength(spans, row) + 2) / 3) * 4);
    if (next === 0) return;
    for (let at = spanStart(spans, row), end = spanEnd(spans, row); at < end; at += 3, next += 4) {
      const count = min<u32>(end - at, 3);
      const bits = bswap(load<u32>(at) & ((1 << (8 * count)) - 1));
      store<u8>(next, byteAt(alphabet + (bits >> 26)));
      store<u8>(next, byteAt(alphabet + ((bits >> 20) & 63)), 1);
      store<u8>(next, count > 1 ? byteAt(alphabet + ((bits >> 14) & 63)) : EQUALS, 2);
      store<u8>(next, count > 2 ? byteAt(alphabet + ((bits >> 8) & 63)) : EQUALS, 3);
    }
    keepOnHeap(state, to, row, next);
  }
}

/** Each digit has `width` bits. Base64 is padded at its end, and the others lack zeros at their start. */
export function bytesOfDigits(
  state: usize,
  to: usize,
  texts: usize,
  digits: usize,
  width: u32,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const length = spanLength(texts, row);
    let next = heapRoom(state, length);
    if (next === 0) return;
    let end = spanEnd(texts, row);
    let held = (0 - length * width) & 7;
    if (width === 6) {
      held = 0;
      if (length % 4 !== 0) markFault(state, row, FAULT_MALFORMED);
      else if (length > 0 && byteAt(end - 1) === EQUALS) end -= 1 + <u32>(byteAt(end - 2) === EQUALS);
    }
    for (let at = spanStart(texts, row), bits: u32 = 0; at < end; at++) {
      const digit = byteAt(digits + byteAt(at));
      if (digit === DROPPED) markFault(state, row, FAULT_MALFORMED);
      bits = (bits << width) | digit;
      held += width;
      if (held < 8) continue;
      held -= 8;
      store<u8>(next++, bits >> held);
    }
    keepOnHeap(state, to, row, next);
  }
}

/** With `isUnsigned`, a negative number stands for its 64 bits. */
export function digitsOfWords(
  state: usize,
  to: usize,
  words: usize,
  radixes: usize,
  lengths: usize,
  isUnsigned: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const start = heapRoom(state, 64);
    if (start === 0) return;
    let word = load<u64>(words + (row << 3));
    const radix = load<u64>(radixes + (row << 3));
    const length = load<u64>(lengths + (row << 3));
    let at = start + 64;
    if (radix < 2 || radix > 36 || length > 64 || (<i64>word < 0 && !isUnsigned))
      markFault(state, row, FAULT_MALFORMED);
    else
      do {
        const rest = popcnt(radix) === 1 ? word >> ctz(radix) : word / radix;
        store<u8>(--at, capitalDigit(<u32>(word - rest * radix)));
        word = rest;
      } while (word !== 0 || start + 64 - at < <u32>length);
    memory.copy(start, at, start + 64 - at);
    keepOnHeap(state, to, row, start + (start + 64 - at));
  }
}

/** Escapes each byte that is none of the `digits`. */
export function escapeForUrls(state: usize, to: usize, texts: usize, digits: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let next = heapRoom(state, 3 * <u64>spanLength(texts, row));
    if (next === 0) return;
    for (let at = spanStart(texts, row), end = spanEnd(texts, row); at < end; at++) {
      const byte = byteAt(at);
      if (byteAt(digits + byte) !== DROPPED) store<u8>(next++, byte);
      else {
        store<u32>(next, PERCENT | (capitalDigit(byte >> 4) << 8) | (capitalDigit(byte & 15) << 16));
        next += 3;
      }
    }
    keepOnHeap(state, to, row, next);
  }
}

export function unescapeUrls(state: usize, to: usize, texts: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let next = heapRoom(state, spanLength(texts, row));
    if (next === 0) return;
    for (let at = spanStart(texts, row), end = spanEnd(texts, row); at < end; ) {
      const bytes = v128.load(at);
      v128.store(next, bytes);
      const plain = min<u32>(
        ctz(i8x16.bitmask(i8x16.eq(bytes, i8x16.splat(<i8>PERCENT))) | (1 << 16)),
        end - at,
      );
      at += plain;
      next += plain;
      if (at === end || plain === 16) continue;
      const escaped = end - at >= 3 ? hexAt(at + 1, 2) : -1;
      store<u8>(next++, escaped < 0 ? PERCENT : escaped);
      at += escaped < 0 ? 1 : 3;
    }
    keepOnHeap(state, to, row, next);
  }
}

/** The upper 26 bits, so that products of halves are exact. */
// @inline
function upperHalf(x: f64): f64 {
  const spread = x * 134217729;
  return spread - (spread - x);
}

/** With so many digits after the point, rounded as C does. `unit` is ten to that power. Those that are too large give null. */
export function fixedPointsOf(
  state: usize,
  to: usize,
  validity: usize,
  floats: usize,
  places: u32,
  unit: f64,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const next = heapRoom(state, 32);
    if (next === 0) return;
    const float = load<f64>(floats + (row << 3));
    const size = abs(float);
    const scaled = size * unit;
    const fits = scaled < f64.MAX_SAFE_INTEGER / 2;
    let whole = nearest(scaled);
    if (abs(whole - scaled) === 0.5) {
      // Rounding the product may have made the tie. Dekker's method finds what it lost.
      const a = upperHalf(size);
      const b = upperHalf(unit);
      const lost = a * b - scaled + a * (unit - b) + (size - a) * b + (size - a) * (unit - b);
      if (lost !== 0) whole = scaled + copysign(0.5, lost);
    }
    store<bool>(validity + row, fits);
    keepOnHeap(
      state,
      to,
      row,
      fits ? printNarrowDecimal(printSign(next, reinterpret<i64>(float) < 0), <i64>whole, places) : next,
    );
  }
}
