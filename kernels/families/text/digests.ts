// MD5 (RFC 1321), SHA-1 and SHA-256 (FIPS 180-4). Each mixes blocks of 64 bytes into a state of 32-bit words.
import { copyWithSlack } from "../../lib/bytes";
import { heapRoom, keepOnHeap, spanEnd, spanLength, spanStart } from "../../lib/vectors/state";
import { DIGEST_STATE_BYTES, MD5, SHA1 } from "./layout";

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
