// Brotli's dictionary and its transforms take 120 KiB, and node:zlib has them already. It gives a word of them
// when it decodes a stream of one command that refers to that word.
import { zlib } from "./node-zlib.ts";

const WORD_LENGTHS = { least: 4, most: 24 };
/** No length has more than 2,048 words, each with 121 transforms. */
const WORD_IDS = 2048 * 121;
/** The command inserts this many zeros. Its 8 extra bits keep the stream's padding from reading as a second one. */
const INSERTED = { bytes: 322, symbol: 2 * 8, extraBits: 8 };
/** The least length of each copy code, up to the one after the longest word's. */
const COPY_LENGTHS = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 18, 22, 30];
const CHUNK_BYTES = 512;

type Field = readonly [value: number, bits: number];

function packed(fields: readonly Field[]): Uint8Array {
  const bytes: number[] = [];
  let position = 0;
  for (const [value, bits] of fields)
    for (let bit = 0; bit < bits; bit++, position++)
      bytes[position >> 3] |= ((value >> bit) & 1) << (position & 7);
  return Uint8Array.from(bytes);
}

function streamOf(length: number, id: number): Uint8Array {
  const copyCode = COPY_LENGTHS.findLastIndex((least) => least <= length);
  // A distance beyond the output so far names a word. With 3 added, its top two bits make its code.
  const distance = INSERTED.bytes + 1 + id + 3;
  const distanceBits = 30 - Math.clz32(distance);
  const loneCode = (symbol: number, bits: number): Field => [1 + 16 * symbol, 4 + bits];
  return packed([
    // A meta-block that is longer than its command, with one type of block and one code of each kind.
    [0, 4],
    [CHUNK_BYTES, 16],
    [0, 14],
    loneCode(0, 8),
    loneCode(64 * (copyCode < 8 ? 7 : 9) + INSERTED.symbol + (copyCode % 8), 10),
    loneCode(12 + 2 * distanceBits + (distance >> distanceBits), 6),
    [0, INSERTED.extraBits],
    [length - COPY_LENGTHS[copyCode], Math.log2(COPY_LENGTHS[copyCode + 1] - COPY_LENGTHS[copyCode])],
    [distance, distanceBits],
  ]);
}

/** Undefined if there is no such word. */
export function brotliWord(length: number, id: number): Uint8Array | undefined {
  if (length < WORD_LENGTHS.least || length > WORD_LENGTHS.most || id >= WORD_IDS) return undefined;
  const { brotliDecompressSync, constants } = zlib();
  const options = { chunkSize: CHUNK_BYTES, finishFlush: constants.BROTLI_OPERATION_FLUSH };
  try {
    return brotliDecompressSync(streamOf(length, id), options).subarray(INSERTED.bytes);
  } catch {
    return undefined;
  }
}
