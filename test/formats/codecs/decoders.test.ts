import { brotliCompressSync, constants, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { brotliWord } from "../../../formats/codecs/brotli-words.ts";
import { BROTLI, GZIP, HADOOP_LZ4, LZ4, ZSTD } from "../../../formats/codecs/decoders.ts";
import { KiB } from "../../../memory/sizes.ts";
import { decodeInPieces, hadoopLz4, lz4Block, mixedBytes, zstdFrame } from "../../support/compressed.ts";
import { randomIntegers } from "../../support/tables.ts";

const { BROTLI_PARAM_QUALITY, BROTLI_PARAM_LGWIN, Z_FIXED } = constants;
const brotli = (quality, window) => (bytes) =>
  brotliCompressSync(bytes, { params: { [BROTLI_PARAM_QUALITY]: quality, [BROTLI_PARAM_LGWIN]: window } });
const halves = (bytes) => [bytes.subarray(0, bytes.length >> 1), bytes.subarray(bytes.length >> 1)];
const SKIPPABLE = Buffer.from([0x5a, 0x2a, 0x4d, 0x18, 3, 0, 0, 0, 1, 2, 3]);

/** With an extra field, a name and a comment. */
function namedGzip(bytes) {
  const member = gzipSync(bytes);
  return Buffer.concat([
    member.subarray(0, 10).with(3, 0x1c),
    Buffer.from("\x02\0abname\0note\0"),
    member.subarray(10),
  ]);
}

describe.each([
  ["gzip", GZIP, namedGzip],
  [
    "gzip members",
    GZIP,
    (bytes) => Buffer.concat(halves(bytes).map((half, level) => gzipSync(half, { level }))),
  ],
  ["zlib with fixed codes", GZIP, (bytes) => deflateSync(bytes, { strategy: Z_FIXED })],
  ["zstd", ZSTD, zstdFrame],
  [
    "zstd frames",
    ZSTD,
    async (bytes, [first, second] = halves(bytes)) =>
      Buffer.concat([await zstdFrame(first), SKIPPABLE, await zstdFrame(second)]),
  ],
  ["quick Brotli", BROTLI, brotli(1, 16)],
  ["Brotli with a small window", BROTLI, brotli(5, 10)],
  ["thorough Brotli", BROTLI, brotli(10, 22), 40 * KiB],
  ["LZ4", LZ4, lz4Block],
  ["Hadoop's LZ4", HADOOP_LZ4, (bytes) => hadoopLz4(bytes, 1000)],
])("%s", (_, decoder, compress, longest = 300 * KiB) => {
  test("is decoded from pieces of any size", async () => {
    for (const [length, pieceBytes] of [
      [1, 1],
      [70, 1],
      [5000, 10],
      [longest, 2000],
      [longest, 2 * longest],
    ]) {
      const bytes = mixedBytes(length, pieceBytes);

      expect(decodeInPieces(decoder, await compress(bytes), length, pieceBytes, length)?.equals(bytes)).toBe(
        true,
      );
    }
  });

  test("is refused if it is cut short or has another length, and stays in bounds if it is changed", async () => {
    const random = randomIntegers(5);
    const stream = await compress(mixedBytes(3000, 3));
    const decode = (bytes, length = 3000) => decodeInPieces(decoder, bytes, length, 2000, 1);

    expect([decode(stream, 2999), decode(stream, 3001), decode(stream.subarray(0, -1))]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    for (let round = 0; round < 60; round++) {
      expect(decode(stream.subarray(0, random(stream.length)))).toBeUndefined();
      expect(() => decode(stream.with(random(stream.length), random(256)))).not.toThrow();
    }
  });
});

test.each([
  ["gzip", GZIP, (text) => gzipSync(text, { level: 0 })],
  ["zlib", GZIP, (text) => deflateSync(text, { level: 0 })],
  [
    "zstd",
    ZSTD,
    (text) => Buffer.concat([Buffer.from("28b52ffd0458790100", "hex"), text, Buffer.from("d48bf944", "hex")]),
  ],
])("the checksum of %s is verified", (_, decoder, store) => {
  const text = Buffer.from("the quick brown fox jumps over the lazy old dog");

  expect(decodeInPieces(decoder, store(text), text.length, 1, 1)).toEqual(text);
  expect(decodeInPieces(decoder, store(text).with(20, 0), text.length, 1, 1)).toBeUndefined();
});

test("Brotli's words come with their transforms", () => {
  const word = (length, id) => brotliWord(length, id)?.toString();

  expect([word(4, 0), word(4, 1), word(4, 1024), word(4, 9 * 1024)]).toEqual([
    "time",
    "down",
    "time ",
    "Time",
  ]);
  expect(word(24, 0)).toBe('<script type="text/javas');
  expect([word(3, 0), word(25, 0), word(4, 121 * 1024)]).toEqual([undefined, undefined, undefined]);
});
