// Encodings and digests of strings: hex, Base64, URLs, MD5 and SHA.

import { FAULT_MALFORMED } from "../../layout/vectors";
import { copyWithSlack } from "../../lib/bytes";
import { printNarrowDecimal, printSign } from "../../lib/format/numbers";
import { byteAt, CAPITAL_A, EQUALS, hexAt, PERCENT, SMALL_A, ZERO } from "../../lib/text/characters";
import { heapRoom, keepOnHeap, markFault, spanEnd, spanLength, spanStart } from "../../lib/vectors";
import { DIGEST_STATE_BYTES, DROPPED, MD5, SHA1 } from "./layout";

// Bytes and numbers as digits, and back. An alphabet has the character of each digit, and `digits` the reverse.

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

// MD5 (RFC 1321), SHA-1 and SHA-256 (FIPS 180-4). Each mixes blocks of 64 bytes into a state of 32-bit words.

const BLOCK: u32 = 64;
const SCHEDULE_BYTES: u32 = 4 * 80;

// @inline
function word(words: usize, index: u32): u32 {
  return load<u32>(words + 4 * index);
}

// @inline
function addTo(words: usize, index: u32, value: u32): void {
  store<u32>(words + 4 * index, word(words, index) + value);
}

function mixMd5(hash: usize, block: usize, sines: usize): void {
  let a = word(hash, 0);
  let b = word(hash, 1);
  let c = word(hash, 2);
  let d = word(hash, 3);
  let step: u32 = 0;
  // Each step waits for the last, so what does not depend on that is added first.
  for (; step < 16; step += 4) {
    a = b + rotl(a + word(sines, step) + word(block, step) + (d ^ (b & (c ^ d))), 7);
    d = a + rotl(d + word(sines, step + 1) + word(block, step + 1) + (c ^ (a & (b ^ c))), 12);
    c = d + rotl(c + word(sines, step + 2) + word(block, step + 2) + (b ^ (d & (a ^ b))), 17);
    b = c + rotl(b + word(sines, step + 3) + word(block, step + 3) + (a ^ (c & (d ^ a))), 22);
  }
  for (; step < 32; step += 4) {
    a = b + rotl(a + word(sines, step) + word(block, (5 * step + 1) & 15) + (c & ~d) + (b & d), 5);
    d = a + rotl(d + word(sines, step + 1) + word(block, (5 * step + 6) & 15) + (b & ~c) + (a & c), 9);
    c = d + rotl(c + word(sines, step + 2) + word(block, (5 * step + 11) & 15) + (a & ~b) + (d & b), 14);
    b = c + rotl(b + word(sines, step + 3) + word(block, (5 * step) & 15) + (d & ~a) + (c & a), 20);
  }
  for (; step < 48; step += 4) {
    a = b + rotl(a + word(sines, step) + word(block, (3 * step + 5) & 15) + (c ^ d ^ b), 4);
    d = a + rotl(d + word(sines, step + 1) + word(block, (3 * step + 8) & 15) + (b ^ c ^ a), 11);
    c = d + rotl(c + word(sines, step + 2) + word(block, (3 * step + 11) & 15) + (a ^ b ^ d), 16);
    b = c + rotl(b + word(sines, step + 3) + word(block, (3 * step + 14) & 15) + (d ^ a ^ c), 23);
  }
  for (; step < 64; step += 4) {
    a = b + rotl(a + word(sines, step) + word(block, (7 * step) & 15) + (c ^ (b | ~d)), 6);
    d = a + rotl(d + word(sines, step + 1) + word(block, (7 * step + 7) & 15) + (b ^ (a | ~c)), 10);
    c = d + rotl(c + word(sines, step + 2) + word(block, (7 * step + 14) & 15) + (a ^ (d | ~b)), 15);
    b = c + rotl(b + word(sines, step + 3) + word(block, (7 * step + 21) & 15) + (d ^ (c | ~a)), 21);
  }
  addTo(hash, 0, a);
  addTo(hash, 1, b);
  addTo(hash, 2, c);
  addTo(hash, 3, d);
}

function mixSha1(hash: usize, schedule: usize, roots: usize): void {
  let a = word(hash, 0);
  let b = word(hash, 1);
  let c = word(hash, 2);
  let d = word(hash, 3);
  let e = word(hash, 4);
  for (let step: u32 = 0, at = schedule; step < 80; step++, at += 4) {
    if (step >= 16)
      store<u32>(
        at,
        rotl(load<u32>(at - 12) ^ load<u32>(at - 32) ^ load<u32>(at - 56) ^ load<u32>(at - 64), 1),
      );
    const mixed = step < 20 ? d ^ (b & (c ^ d)) : step - 40 < 20 ? (b & c) | (d & (b | c)) : b ^ c ^ d;
    const sum = e + word(roots, step) + load<u32>(at) + mixed + rotl(a, 5);
    e = d;
    d = c;
    c = rotl(b, 30);
    b = a;
    a = sum;
  }
  addTo(hash, 0, a);
  addTo(hash, 1, b);
  addTo(hash, 2, c);
  addTo(hash, 3, d);
  addTo(hash, 4, e);
}

function mixSha256(hash: usize, schedule: usize, roots: usize): void {
  for (let at = schedule + BLOCK; at < schedule + 4 * 64; at += 4) {
    const far = load<u32>(at - 60);
    const near = load<u32>(at - 8);
    const spread =
      (rotr(far, 7) ^ rotr(far, 18) ^ (far >> 3)) + (rotr(near, 17) ^ rotr(near, 19) ^ (near >> 10));
    store<u32>(at, load<u32>(at - 64) + load<u32>(at - 28) + spread);
  }
  let a = word(hash, 0);
  let b = word(hash, 1);
  let c = word(hash, 2);
  let d = word(hash, 3);
  let e = word(hash, 4);
  let f = word(hash, 5);
  let g = word(hash, 6);
  let h = word(hash, 7);
  for (let step: u32 = 0; step < 64; step++) {
    const sum =
      h +
      word(roots, step) +
      word(schedule, step) +
      (g ^ (e & (f ^ g))) +
      (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25));
    const mixed = ((a & b) | (c & (a | b))) + (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22));
    h = g;
    g = f;
    f = e;
    e = d + sum;
    d = c;
    c = b;
    b = a;
    a = sum + mixed;
  }
  addTo(hash, 0, a);
  addTo(hash, 1, b);
  addTo(hash, 2, c);
  addTo(hash, 3, d);
  addTo(hash, 4, e);
  addTo(hash, 5, f);
  addTo(hash, 6, g);
  addTo(hash, 7, h);
}

/** Between big-endian words and the machine's. */
// @inline
function swapWords(to: usize, from: usize, bytes: u32): void {
  for (let done: u32 = 0; done < bytes; done += 16) {
    const words = v128.load(from + done);
    v128.store(to + done, i8x16.shuffle(words, words, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
  }
}

function mix(kind: u32, hash: usize, block: usize, schedule: usize, constants: usize): void {
  if (kind === MD5) {
    mixMd5(hash, block, constants);
    return;
  }
  swapWords(schedule, block, BLOCK);
  if (kind === SHA1) mixSha1(hash, schedule, constants);
  else mixSha256(hash, schedule, constants);
}

/** `kind` and `data` are in layout.ts. */
export function digestSpans(state: usize, to: usize, spans: usize, kind: u32, data: usize, rows: u32): void {
  const constants = data + DIGEST_STATE_BYTES;
  for (let row: u32 = 0; row < rows; row++) {
    const hash = heapRoom(state, DIGEST_STATE_BYTES + 2 * BLOCK + SCHEDULE_BYTES);
    if (hash === 0) return;
    const tail = hash + DIGEST_STATE_BYTES;
    const schedule = tail + 2 * BLOCK;
    copyWithSlack(hash, data, DIGEST_STATE_BYTES);
    let at = spanStart(spans, row);
    const end = spanEnd(spans, row);
    for (; end - at >= BLOCK; at += BLOCK) mix(kind, hash, at, schedule, constants);
    // The rest is followed by a bit of 1, zeros to fill a block, and the number of bits.
    const rest = end - at;
    copyWithSlack(tail, at, rest);
    for (let done: u32 = 0; done < BLOCK; done += 16) v128.store(tail + rest + done, i8x16.splat(0));
    store<u8>(tail + rest, 0x80);
    const last = rest < BLOCK - 8 ? tail : tail + BLOCK;
    const bits = <u64>spanLength(spans, row) * 8;
    store<u64>(last + BLOCK - 8, kind === MD5 ? bits : bswap(bits));
    for (let block = tail; block <= last; block += BLOCK) mix(kind, hash, block, schedule, constants);
    if (kind !== MD5) swapWords(hash, hash, DIGEST_STATE_BYTES);
    keepOnHeap(state, to, row, hash + (kind === MD5 ? 16 : kind === SHA1 ? 20 : 32));
  }
}
